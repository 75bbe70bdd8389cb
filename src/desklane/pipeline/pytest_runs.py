"""Starting a lane's pytest: once to collect, and then to run, again after each crash."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from desklane.config.model import LaneConfig, Project
from desklane.driver.postmortem import nothing_captured
from desklane.errors import DesklaneError, Interrupted, NotReadyError, UsageError
from desklane.evidence.recording import explain_missing_clip
from desklane.pipeline.pytest_config import options_for_pyproject
from desklane.plugin.deadline import GRACE_SECONDS
from desklane.plugin.job import Collection, Job, PlannedCell
from desklane.records.cells import Result
from desklane.records.failure import LogPaths
from desklane.records.jsonfiles import (
    UnreadableError,
    append_lines,
    as_record,
    parse,
    read_record,
    write_json,
)
from desklane.records.recording import (
    RECORDINGS,
    TRAJECTORY,
    Trajectory,
    evidence_in,
    owner_of,
)
from desklane.records.rules import conclude
from desklane.records.run import RESULTS, worker_log_name
from desklane.redaction import secret
from desklane.system.environment import without_desktop
from desklane.system.processes import Kept, last_lines

PYTEST_LOG = "pytest.log"
# Longer than that of the keepers inside, so that they remove their folders first.
_KEEPER_GRACE = 3
_TIME_TO_WRAP_UP = 3
_TIME_TO_EXIT = 15


class LanePytest:
    def __init__(self, project: Project, lane: LaneConfig, scratch: Path) -> None:
        self._project, self._lane, self._scratch = project, lane, scratch
        # For pytest's own work, such as collecting.
        self._patience = max(lane.timeout, 60)
        self.collection_log = scratch / PYTEST_LOG
        self._secrets = scratch / "secrets.jsonl"
        self._secrets.touch(0o600)

    def learn_secrets(self) -> None:
        """Those that the cells have named so far."""
        for line in self._secrets.read_bytes().split(b"\n")[:-1]:
            secret(json.loads(line))

    def _job(self, **fields: Any) -> Job:
        return Job(project_root=str(self._project.root), secrets_file=str(self._secrets), **fields)

    def _start(self, job: Job, log: Path, *options: str) -> Kept:
        root, job_file = self._project.root, self._scratch / "job.json"
        write_json(job_file, job)
        env = {k: v for k, v in without_desktop().items() if not k.startswith("PYTEST_")}
        command = [
            *(sys.executable, "-m", "pytest", f"--rootdir={root}", "--color=no", "--tb=short"),
            *("-p", "desklane.plugin.lane", f"--desklane-job={job_file}"),
            # pytest-xvfb would put a DISPLAY of its own in the process.
            *("-p", "no:xvfb", "--assert=rewrite"),
            *("-o", f"cache_dir={self._scratch / 'cache'}", f"--basetemp={self._scratch / 'tmp'}"),
            *options_for_pyproject(root, self._scratch),
            *options,
            *(str(root / path) for path in self._lane.paths),
        ]
        return Kept(command, cwd=root, env=env, log=log, grace=_KEEPER_GRACE)

    def collect(self) -> list[PlannedCell]:
        answer = self._scratch / "collection.json"
        job = self._job(timeout=0, collection_file=str(answer))
        with self._start(job, self.collection_log, "--collect-only", "-n0") as pytest:
            status = pytest.wait(self._patience)
            fate = f"didn't end in {self._patience:g} s" if status is None else pytest.ending()
        self.learn_secrets()
        found = read_record(answer, Collection) if answer.exists() else None
        if found and found.failures:
            raise NotReadyError("pytest can't collect the lane", error="\n".join(found.failures))
        if found and found.mistakes:
            raise UsageError("\n".join(found.mistakes))
        if found and not found.cells:
            paths = ", ".join(self._lane.paths)
            raise NotReadyError(
                f"there is no cell in {paths}",
                fix="add a test_*.py there, with a test marked @pytest.mark.cell(app=...)",
            )
        if not found or status != 0:
            raise NotReadyError(
                f"pytest {fate} before it had declared the cells",
                output=last_lines(self.collection_log, 20),
            )
        return found.cells

    def run(
        self, cells: list[PlannedCell], bundle: Path, workers: int, show: Callable[[Result], None]
    ) -> None:
        """Raises if pytest fails in a way that no cell's result accounts for."""

        def show_masked(result: Result) -> None:
            self.learn_secrets()
            show(result)

        results = _ResultFeed(bundle / RESULTS, show_masked)
        while pending := [cell for cell in cells if cell.case.cell_id not in results.by_id]:
            before = len(results.by_id)
            status, fate = self._run_once(pending, bundle, min(workers, len(pending)), results)
            crashed = _fail_unfinished(pending, bundle, results, fate)
            has_failure = any(result.test_status == "fail" for result in results.by_id.values())
            is_explained = status == 0 or crashed or (status == 1 and has_failure)
            if not is_explained or len(results.by_id) == before:
                tail = last_lines(bundle / PYTEST_LOG)
                hint = "a test's id must be the same each time it is collected"
                fix = hint if len(results.by_id) == before else ""
                raise DesklaneError(f"pytest {fate}, and no result says why", output=tail, fix=fix)

    def _run_once(
        self, cells: list[PlannedCell], bundle: Path, workers: int, results: "_ResultFeed"
    ) -> tuple[int, str]:
        job = self._job(timeout=self._lane.timeout, bundle=str(bundle), cells=cells)
        spread = ["-n0"] if workers == 1 else [f"-n{workers}", "--maxschedchunk=1"]
        # For its header, an installed plugin may import all of itself.
        with self._start(job, bundle / PYTEST_LOG, "-v", "--no-header", *spread) as pytest:
            try:
                status = self._follow(pytest, cells, results)
            except Interrupted:
                pytest.interrupt()
                pytest.wait(_TIME_TO_WRAP_UP)
                raise
            return status, pytest.ending()

    def _follow(self, pytest: Kept, cells: list[PlannedCell], results: "_ResultFeed") -> int:
        """Cells have their own time limit. This one is for pytest before and after them."""
        all_done = len(results.by_id) + len(cells)
        count, last_news = len(results.by_id), time.monotonic()
        while (status := pytest.wait(0.1)) is None:
            results.catch_up()
            if len(results.by_id) > count:
                count, last_news = len(results.by_id), time.monotonic()
            silence = time.monotonic() - last_news
            if count >= all_done and silence > _TIME_TO_EXIT:
                raise DesklaneError(
                    f"pytest still ran {_TIME_TO_EXIT} s after the last cell",
                    fix="stop each thread that a cell or fixture starts, or make it a daemon",
                )
            if silence > self._lane.timeout + GRACE_SECONDS + self._patience:
                raise DesklaneError(f"pytest hung outside any cell; see {PYTEST_LOG}")
        return status


class _ResultFeed:
    """Follows results.jsonl while the workers append to it."""

    def __init__(self, path: Path, show: Callable[[Result], None]) -> None:
        self.path, self._show = path, show
        self.by_id: dict[str, Result] = {}
        self._offset = 0
        path.touch()

    def catch_up(self) -> None:
        with self.path.open("rb") as file:
            file.seek(self._offset)
            *lines, _unfinished = file.read().split(b"\n")
        for line in lines:
            self._offset += len(line) + 1
            try:
                result = as_record(parse(line.decode(errors="replace")), Result)
            except UnreadableError:
                continue  # Validation reports it.
            self.by_id[result.cell_id] = result
            self._show(result)


def _fail_unfinished(
    cells: list[PlannedCell], bundle: Path, results: _ResultFeed, fate: str
) -> bool:
    """A cell with a folder and no result took its process with it. Returns whether any did."""
    results.catch_up()
    unfinished = {c.case.cell_id: c.case for c in cells if c.case.cell_id not in results.by_id}
    found = False
    for folder in sorted(bundle.glob(f"{RECORDINGS}/*")):
        owner = owner_of(folder)
        if not owner or not (case := unfinished.pop(owner[0], None)):
            continue
        found = True
        worker_log = worker_log_name(owner[1])
        if "Timeout (" in last_lines(bundle / worker_log, 200):
            message = f"the cell timed out and didn't stop, so it was ended; see {worker_log}"
        else:
            message = f"the test process died during the cell (pytest {fate}); see {PYTEST_LOG}"
        if not _clip_started(folder):
            explain_missing_clip(folder, message)
        result = conclude(case, "error", message=message, evidence=evidence_in(folder))
        result.failure = nothing_captured("the test's process ended before it could be captured")
        driver_log = worker_log if (bundle / worker_log).exists() else None
        result.failure.logs = LogPaths(test=PYTEST_LOG, driver=driver_log, app=result.evidence.log)
        append_lines(results.path, result)
    results.catch_up()
    return found


def _clip_started(folder: Path) -> bool:
    try:
        return read_record(folder / TRAJECTORY, Trajectory).behavior_video.status != "pending"
    except UnreadableError:
        return False
