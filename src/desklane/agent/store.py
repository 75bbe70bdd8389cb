"""Where recordings are kept."""

from pathlib import Path
from typing import Protocol

from desklane.records.flows import MAX_ENTRY_BYTES
from desklane.records.jsonfiles import replace_file, require_file


class Store(Protocol):
    """A key is safe as a file's name. A method that can't do its work raises.

    A store may also have `delete(key)`. Without it, nothing is ever evicted.
    """

    def read(self, key: str) -> bytes | None:
        """None if there is no such entry."""

    def write(self, key: str, data: bytes) -> None:
        """Whole or not at all."""


class FolderStore:
    """A file for each entry, put in place by a rename, so that workers need no lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, key: str) -> bytes | None:
        path = self._folder / f"{key}.json"
        if not path.exists():
            return None
        require_file(path)
        with path.open("rb") as file:
            # One byte more tells the reader that it is too large.
            return file.read(MAX_ENTRY_BYTES + 1)

    def write(self, key: str, data: bytes) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        replace_file(self._folder / f"{key}.json", data.decode())

    def delete(self, key: str) -> None:
        (self._folder / f"{key}.json").unlink()
