"""What an upload needs of its destination, and the destination that is a folder here."""

import contextlib
import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from desklane.errors import describe_os_error
from desklane.pipeline.terminal import shown


class Trouble(NamedTuple):
    cause: str
    fix: str
    may_pass: bool = False


class Store(ABC):
    """Names are relative to the destination, with forward slashes."""

    parallel_transfers = 1

    @abstractmethod
    def connect(self) -> str | None:
        """Returns the destination's URL for a browser, if it is known."""

    @abstractmethod
    def place(self, name: str) -> str:
        """For people, so without credentials."""

    @abstractmethod
    def names_under(self, folder: str) -> set[str]: ...

    @abstractmethod
    def holds(self, name: str, data: bytes) -> bool:
        """Whether a file that was listed has these very bytes."""

    @abstractmethod
    def write(self, name: str, data: bytes) -> None:
        """Whole or not at all, since another upload of the run may be writing it too."""

    @abstractmethod
    def diagnose(self, error: Exception) -> Trouble | None:
        """None for an error that is no fault of the store's."""


def partial_name(path: str) -> str:
    return f"{path.rpartition('/')[0]}/.{os.urandom(4).hex()}.partial"


class FolderStore(Store):
    """Every run ends with a copy to one, so it does without fsspec."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._made: set[str] = set()

    def connect(self) -> None:
        return None

    def place(self, name: str) -> str:
        return shown(self.root / name)

    def names_under(self, folder: str) -> set[str]:
        return {
            Path(parent, name).relative_to(self.root).as_posix()
            for parent, _, names in os.walk(self.root / folder)
            for name in names
        }

    def holds(self, name: str, data: bytes) -> bool:
        return (self.root / name).read_bytes() == data

    def write(self, name: str, data: bytes) -> None:
        # Plain strings: for thousands of small files, pathlib costs as much as the copying.
        path = f"{self.root}/{name}"
        if (parent := path.rpartition("/")[0]) not in self._made:
            os.makedirs(parent, exist_ok=True)  # noqa: PTH103
            self._made.add(parent)
        partial = partial_name(path)
        try:
            with open(partial, "xb") as file:  # noqa: PTH123
                file.write(data)
            os.replace(partial, path)  # noqa: PTH105
        except OSError as error:
            with contextlib.suppress(OSError):
                Path(partial).unlink()
            raise OSError(error.errno, error.strerror, path) from None

    def diagnose(self, error: Exception) -> Trouble | None:
        if not isinstance(error, OSError):
            return None
        return Trouble(describe_os_error(error), "make room, or choose another folder with --to")
