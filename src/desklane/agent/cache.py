"""The cache of recordings: the store's interface, the default store, and one step's entry."""

import hashlib
import json
import re
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec.structs import replace

from desklane.records.cells import OutcomeReason, StepCache
from desklane.records.flows import MAX_ENTRY_BYTES, Flow, Key, flow_text, read_flow
from desklane.records.jsonfiles import UnreadableError, replace_file, require_file

_READABLE_LENGTH = 60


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


def name_of(key: Key) -> str:
    """Return the entry's name, which is safe on every disk, also on one that ignores case."""
    digest = hashlib.sha256(json.dumps(msgspec.to_builtins(key)).encode()).hexdigest()[:16]
    test = key.cell.partition("::")[2].removeprefix("test_")
    readable = re.sub(r"[^a-z0-9]+", "-", test.lower())[:_READABLE_LENGTH].strip("-")
    return f"{readable or 'cell'}-{digest}"


class CacheEntry:
    """Reads, saves and evicts one recording. `read_error` says why a stored one is unusable.

    An outcome is reported only once the store has done its part.
    """

    def __init__(self, store: Store, key: Key, *, is_writable: bool) -> None:
        self.key, self.is_writable = key, is_writable
        self._store, self._name = store, name_of(key)
        self._is_stored = False
        self.flow, self.read_error = self._read()
        total = len(self.flow.actions) if self.flow else 0
        self.report = StepCache(
            mode="missed",
            reason="no-entry",
            replayed_actions=0,
            total_actions=total,
            entry=self._name,
        )

    def _read(self) -> tuple[Flow | None, str]:
        try:
            data = self._store.read(self._name)
        except Exception as error:
            return None, f"the entry can't be read: {_describe_error(error)}"
        self._is_stored = data is not None
        if data is None:
            return None, ""
        if not isinstance(data, bytes):
            return None, f"the store's read() gave a {type(data).__name__}, not bytes"
        try:
            flow = read_flow(data)
        except UnreadableError as error:
            return None, f"the entry {error}"
        return (flow, "") if flow.key == self.key else (None, "the entry is that of another step")

    def note(self, text: str) -> None:
        self.report.note = "; ".join(filter(None, [self.report.note, text])) or None

    def evict(self, reason: OutcomeReason) -> None:
        if not (self.is_writable and self._is_stored):
            return
        if not (delete := getattr(self._store, "delete", None)):
            self.note("the store has no delete")
            return
        try:
            if delete(self._name) is False:
                raise OSError("it returned False")
        except Exception as error:
            self.note(f"the store refused to delete the entry: {_describe_error(error)}")
        else:
            self.report.outcome, self.report.outcome_reason = "evicted", reason

    def confirm(self) -> None:
        """Report the entry as confirmed, unless another run has changed it meanwhile."""
        if self.is_writable and self._read()[0] == self.flow:
            self.report.outcome, self.report.outcome_reason = "kept", "confirmed"

    def save(self, flow: Flow) -> None:
        """Write a recording, unless the same one is stored already."""
        stored, _ = self._read()
        # Unless a replay found them wrong, the stored screens are as good as the new ones.
        ignores_screens = self.report.reason in ("retry", "gap", "truncated")
        if stored and _comparable(stored, ignores_screens) == _comparable(flow, ignores_screens):
            self.report.outcome, self.report.outcome_reason = "kept", "unchanged"
            return
        try:
            if len(data := flow_text(flow).encode()) > MAX_ENTRY_BYTES:
                raise ValueError("it is too large")
            self._store.write(self._name, data)
        except Exception as error:
            self.note(f"the entry wasn't written: {_describe_error(error)}")
        else:
            self.report.outcome = "written"


def _comparable(flow: Flow, ignores_screens: bool) -> object:
    if ignores_screens:
        return [(move.verb, move.target, move.text) for move in flow.actions], flow.stops
    return replace(flow, model_calls=0)


def _describe_error(error: Exception) -> str:
    if isinstance(error, UnreadableError):
        return f"it {error}"
    return getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
