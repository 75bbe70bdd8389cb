"""The only commands that we give GitHub's runner: folded lanes, and annotations of failures."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from desklane.pipeline.terminal import harmless, write_line
from desklane.report.bundle import Bundle
from desklane.report.merge import lone_lane, why_failed
from desklane.text import shorten

_MAX_MESSAGE = 4000


def _command(name: str, text: str = "", **properties: object) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    written = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    write_line(f"::{name}{' ' * bool(written)}{written}::{_escaped(text)}")


def _escaped(text: str) -> str:
    return shorten(harmless(text), _MAX_MESSAGE).replace("%", "%25").replace("\n", "%0A")


@contextmanager
def folded(title: str) -> Iterator[None]:
    _command("group", title)
    try:
        yield
    finally:
        _command("endgroup")


def annotate(bundle: Bundle, project_folder: PurePosixPath) -> None:
    """`project_folder` is where the project lies in its repository."""
    for _, result in lone_lane(bundle).failures():
        place: dict[str, object] = {}
        if source := result.failure and result.failure.source:
            place = {"file": project_folder / source.path, "line": source.line}
        _command("error", why_failed(result), **place, title=f"{result.cell_id} failed")
    if bundle.environment_error:
        _command("error", bundle.environment_error, title=f"lane {bundle.lane} is not ready")
    if bundle.problems:
        problems = "\n".join(map(str, bundle.problems))
        _command("error", problems, title=f"lane {bundle.lane} has invalid evidence")
