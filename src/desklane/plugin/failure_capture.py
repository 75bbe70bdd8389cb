"""A failed cell's `failure`: what was captured at its first failure, and its logs."""

from desklane.driver.failure_snapshot import FailureSnapshot
from desklane.evidence.recording import Recording
from desklane.plugin.cell_session import CellSession
from desklane.plugin.deadline import time_limit
from desklane.plugin.failure_info import FailureInfo
from desklane.records.failure import (
    DRIVER_LOG,
    FAILURE,
    FAILURE_FOLDER,
    TEST_LOG,
    Failure,
    nothing_captured,
)
from desklane.records.jsonfiles import write_json, write_masked
from desklane.records.recording import evidence_in


class FailureCapture:
    """It touches neither the disk nor the desktop for a cell that passes."""

    def __init__(self, scene: CellSession, recording: Recording) -> None:
        self._scene, self._recording = scene, recording
        self._failure: Failure | None = None
        self._accounts: list[str] = []
        self.output: list[tuple[str, str]] = []

    def note(self, blame: FailureInfo, account: str) -> None:
        """`account` is pytest's own, with the traceback."""
        self._accounts.append(account or blame.message)
        if self._failure:
            return
        scene = self._scene
        if scene.desktop and account:
            failure = FailureSnapshot(
                scene.desktop, scene.apps, self._recording, time_limit
            ).capture()
        else:
            failure = nothing_captured("the cell had no desktop yet" if account else blame.message)
        failure.source, failure.expected, failure.actual = (
            blame.source,
            blame.expected,
            blame.actual,
        )
        self._failure = failure

    def conclude(self) -> Failure | None:
        if not (failure := self._failure):
            return None
        sections = [f"--- {title}\n{text}" for title, text in self.output]
        try:
            failure.logs.app = evidence_in(self._recording.folder).log
            failure.logs.test = self._write_log(TEST_LOG, [*self._accounts, *sections])
            failure.logs.driver = self._write_log(DRIVER_LOG, self._recording.notes)
            if not failure.logs.app:
                failure.unavailable["logs.app"] = "the app was never started"
            write_json(self._recording.folder / FAILURE_FOLDER / FAILURE, failure)
        except OSError as error:
            failure.unavailable["logs"] = f"they couldn't be written: {error.strerror}"
        return failure

    def _write_log(self, name: str, lines: list[str]) -> str:
        path, in_bundle = self._recording.failure_file(name)
        write_masked(path, "".join(f"{line}\n" for line in lines))
        return in_bundle
