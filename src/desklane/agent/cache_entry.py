"""One step's entry in the store. An outcome is claimed only after the store has done its part."""

import hashlib
import json
import re

import msgspec
from msgspec.structs import replace

from desklane.agent.store import Store
from desklane.records.flows import MAX_ENTRY_BYTES, Flow, Key, flow_text, read_flow
from desklane.records.jsonfiles import UnreadableError
from desklane.records.steps import OutcomeReason, StepCache

_READABLE_LENGTH = 60


def name_of(key: Key) -> str:
    """Safe on every disk, also on one that ignores case."""
    digest = hashlib.sha256(json.dumps(msgspec.to_builtins(key)).encode()).hexdigest()[:16]
    test = key.cell.partition("::")[2].removeprefix("test_")
    readable = re.sub(r"[^a-z0-9]+", "-", test.lower())[:_READABLE_LENGTH].strip("-")
    return f"{readable or 'cell'}-{digest}"


class Slot:
    """`flow` is the recording that was read, and `fault` why what was read is none."""

    def __init__(self, store: Store, key: Key, *, is_writable: bool) -> None:
        self.key, self.is_writable = key, is_writable
        self._store, self._name = store, name_of(key)
        self._is_stored = False
        self.flow, self.fault = self._read()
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
            return None, f"the entry can't be read: {_told(error)}"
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
            self.note(f"the store refused to delete the entry: {_told(error)}")
        else:
            self.report.outcome, self.report.outcome_reason = "evicted", reason

    def confirm(self) -> None:
        """Read anew, for another run may have changed the entry meanwhile."""
        if self.is_writable and self._read()[0] == self.flow:
            self.report.outcome, self.report.outcome_reason = "kept", "confirmed"

    def keep(self, flow: Flow) -> None:
        stored, _ = self._read()
        # Unless a replay found them wrong, the stored screens are as good as the new ones.
        ignores_screens = self.report.reason in ("retry", "gap", "truncated")
        if stored and _gist(stored, ignores_screens) == _gist(flow, ignores_screens):
            self.report.outcome, self.report.outcome_reason = "kept", "unchanged"
            return
        try:
            if len(data := flow_text(flow).encode()) > MAX_ENTRY_BYTES:
                raise ValueError("it is too large")
            self._store.write(self._name, data)
        except Exception as error:
            self.note(f"the entry wasn't written: {_told(error)}")
        else:
            self.report.outcome = "written"


def _gist(flow: Flow, ignores_screens: bool) -> object:
    if ignores_screens:
        return [(move.verb, move.target, move.text) for move in flow.actions], flow.stops
    return replace(flow, model_calls=0)


def _told(error: Exception) -> str:
    if isinstance(error, UnreadableError):
        return f"it {error}"
    return getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
