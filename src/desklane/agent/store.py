"""Where the recordings of steps are stored."""

from pathlib import Path
from typing import Protocol

from desklane.records.flows import MAX_ENTRY_BYTES
from desklane.records.jsonfiles import replace_file, require_file


class Store(Protocol):
    """Holds the recordings of steps. The `agent_store` fixture returns one.

    A store may also have `delete(key)`; without it, no recording is ever evicted. A method that
    can't do its work raises, which never fails a cell.
    """

    def read(self, key: str) -> bytes | None:
        """Return the bytes of an entry, or None if there is no such entry.

        Args:
            key: The entry's name, which is safe as the name of a file.

        Example:
            ```python
            def read(self, key):
                return self.entries.get(key)
            ```
        """

    def write(self, key: str, data: bytes) -> None:
        """Store an entry, whole or not at all.

        Args:
            key: The entry's name, which is safe as the name of a file.
            data: The recording, as JSON.

        Example:
            ```python
            def write(self, key, data):
                self.entries[key] = data
            ```
        """


class CacheFolder:
    """The default store: a file for each entry, renamed into place so that workers need no lock."""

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
