"""The rules for one turn's folder."""

from desklane.records import recording
from desklane.records.cells import Result
from desklane.records.recording import Action, Capture, TurnEvidence
from desklane.records.rules import FOREGROUND_ROUTES
from desklane.validation.bundle_files import BundleFiles
from desklane.validation.decode_cache import Decoded

_STATES = {"before": ["before_state.json"], "after": ["after_state.json", "app_state.json"]}
_IMAGES = {"before": ["before.png"], "after": ["after.png", "screenshot.png"]}


class TurnCheck:
    """A pass must be whole. A failed cell may explain a tree that it couldn't read."""

    def __init__(self, files: BundleFiles, decoded: Decoded, result: Result, folder: str) -> None:
        self._files, self._decoded, self._result, self._folder = files, decoded, result, folder
        self._must_be_whole = result.test_status == "pass"

    def run(self, clip_ms: float | None) -> None:
        """clip_ms is the clip's length, where the action is known to share its clock."""
        cell_id = self._result.cell_id
        action = self._files.record(f"{self._folder}/action.json", cell_id, Action)
        evidence = self._files.record(f"{self._folder}/evidence.json", cell_id, TurnEvidence)
        if not (action and evidence):
            return
        start, end = action.t_start_ms_from_session_start, action.t_ms_from_session_start
        if start is not None and end is not None and end < start:
            self._report("impossible_times", "action.json ends before it starts")
        elif start is not None and start < recording.BASELINE_MS:
            self._report("impossible_times", f"action.json starts at {start:g} ms, in the baseline")
        elif end is not None and clip_ms is not None and end > clip_ms:
            self._report("impossible_times", f"action.json ends at {end:g} ms, after the clip")
        is_restore = self._is_windows_restore(action, evidence)
        for name, phase in (("before", evidence.before), ("after", evidence.after)):
            self._check_state(name, phase.state, is_expected="pid" in action.arguments)
            image = phase.screenshot
            is_lost = image.status == "unavailable"
            if not (
                is_restore and is_lost and image.classification == recording.RESTORE_EXCUSES[name]
            ):
                self._check_images(_IMAGES[name], image)
        self._check_click(action, evidence.click)
        if self._must_be_whole:
            self._check_truth(action)

    def _check_truth(self, action: Action) -> None:
        """A pass may not claim another route, or another outcome, than its turn had."""
        result, taken = self._result, action.driver_route
        if taken and result.driver_route not in ("composite", taken):
            self._report("route_mismatched", f"action.json took {taken}, not {result.driver_route}")
        if taken in FOREGROUND_ROUTES and result.delivery == "background":
            self._report("route_mismatched", f"action.json took {taken}, a foreground route")
        code = action.action_truth and action.action_truth.refusal_code
        if code and result.observed_behavior != "refused":
            self._report("turn_inconsistent", f"action.json was refused with {code}")

    def _is_windows_restore(self, action: Action, evidence: TurnEvidence) -> bool:
        return (
            recording.may_lack_images(self._result.platform, action.tool)
            and action.result_error is False
            and evidence.after.state.status == "captured"
        )

    def _check_state(self, phase: str, capture: Capture, *, is_expected: bool) -> None:
        names = _STATES[phase]
        if capture.status != "captured":
            if not is_expected and capture.status == "not_applicable":
                return
            if self._must_be_whole or not capture.classification:
                self._report_uncaptured(names[0], capture)
                return
        for name in names:
            self._files.read(f"{self._folder}/{name}", self._result.cell_id, self._decoded.state)

    def _check_images(self, names: list[str], capture: Capture) -> None:
        if capture.status != "captured":
            self._report_uncaptured(names[0], capture)
            return
        for name in names:
            self._files.read(f"{self._folder}/{name}", self._result.cell_id, self._decoded.image)

    def _check_click(self, action: Action, click: Capture) -> None:
        if action.tool not in recording.CLICK_TOOLS and click.status == "not_applicable":
            return
        if click.status != "not_applicable":
            self._check_images(["click.png"], click)
            if click.status == "captured" and action.click_point is None:
                self._report("turn_inconsistent", "action.json has no click_point for click.png")
            return
        was_refused = action.action_truth is not None and action.action_truth.effect == "refused"
        if action.click_point is None:
            owed, is_refusal = recording.REFUSED_UNRESOLVED, action.result_error or was_refused
        else:
            owed, is_refusal = recording.REFUSED_UNDISPATCHED, was_refused
        if not is_refusal:
            self._report("missing_file", "click.png is not_applicable, but no click was refused")
        elif click.classification != owed:
            self._report("turn_inconsistent", f"evidence.json must classify the click as {owed}")
        elif self._files.exists(f"{self._folder}/click.png"):
            self._report("turn_inconsistent", "click.png exists, though the click was refused")

    def _report_uncaptured(self, name: str, capture: Capture) -> None:
        why = capture.classification or "no classification"
        self._report("missing_file", f"{name} wasn't captured: {capture.status}, {why}")

    def _report(self, code: str, message: str) -> None:
        self._files.report(code, self._result.cell_id, f"{self._folder}/{message}")
