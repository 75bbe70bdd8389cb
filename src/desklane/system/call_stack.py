"""Finding the project's own lines in a call stack or a traceback."""

import functools
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import FrameType
from typing import NamedTuple

_FOREIGN_FOLDERS = (Path(__file__).parents[1], sysconfig.get_path("stdlib"))
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


class Caller(NamedTuple):
    """One of the project's lines in a call stack."""

    file: str
    line: int
    function: str


@functools.cache
def is_project_file(filename: str) -> bool:
    """Return whether a file is Python source, and not desklane's, Python's or a package's."""
    path = Path(filename)
    is_foreign = any(path.is_relative_to(folder) for folder in _FOREIGN_FOLDERS)
    return path.suffix == ".py" and not is_foreign and _PACKAGE_FOLDERS.isdisjoint(path.parts)


def current_callers(frame: FrameType | None = None) -> list[Caller]:
    """Return the project's lines that led to the frame or this call, the outermost first."""
    return _in_project(traceback.walk_stack(frame or sys._getframe()))[::-1]


def callers_of(error: BaseException) -> list[Caller]:
    """Return the project's lines that the error passed through, the outermost first."""
    return _in_project(traceback.walk_tb(error.__traceback__))


def _in_project(frames: Iterable[tuple[FrameType, int]]) -> list[Caller]:
    return [
        Caller(frame.f_code.co_filename, line, frame.f_code.co_name)
        for frame, line in frames
        if line and is_project_file(frame.f_code.co_filename)
    ]
