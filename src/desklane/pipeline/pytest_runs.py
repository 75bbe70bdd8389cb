"""A lane's pytest processes. The one that collects also runs the cells, unless they need xdist."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from desklane.config.model import LaneConfig, Project
from desklane.desktop import PLATFORM, backend_for
from desklane.errors import NotReadyError, UsageError
from desklane.pipeline.pytest_config import options_for_pyproject
from desklane.records.jsonfiles import read_record, write_json, write_masked
from desklane.records.logs import read_log
from desklane.records.output_guard import OutputGuard, live_path
from desklane.records.shared_secrets import SharedSecrets
from desklane.redaction import known_secrets
from desklane.system import handover, toolchains
from desklane.system.environment import without_desktop
from desklane.system.handover import Collection, Gate, Job, News, Orders, PlannedCell
from desklane.system.processes import Kept, last_lines

PYTEST_LOG = "pytest.log"
# Longer than that of the keepers inside, so that they remove their folders first.
_KEEPER_GRACE = 3
_USAGE_ERROR = 4


class LanePytest:
    """Starts to collect at once. `arguments` are the user's own for pytest."""

    process: Kept

    def __init__(
        self, project: Project, lane: LaneConfig, scratch: Path, arguments: list[str]
    ) -> None:
        self._project, self._lane, self._arguments = project, lane, arguments
        self.scratch, self.log = scratch, scratch / PYTEST_LOG
        # For pytest's own work, such as collecting.
        self.patience = max(lane.timeout, 60)
        self._news = handover.NewsFile(scratch)
        self._shared = OutputGuard.current.shared if OutputGuard.current else SharedSecrets(scratch)
        self._running = ExitStack()
        self._start(1, collects=True)
        self._is_unused = True

    def _start(self, workers: int, *, collects: bool) -> None:
        self.stop()
        root, scratch = self._project.root, self.scratch
        paths = [str(root / path) for path in self._lane.paths]
        job = Job(
            project_root=str(root),
            paths=paths,
            look=self._lane.look,
            timeout=self._lane.timeout,
            collects=collects,
            may_select=bool(self._arguments),
        )
        write_json(scratch / handover.JOB, job)
        self._orders_gate = Gate(scratch / handover.ORDERS_GATE)
        self._start_gate = Gate(scratch / handover.START_GATE)
        self._running.callback(self._orders_gate.open)
        self._running.callback(self._start_gate.open)
        command = [
            *(sys.executable, "-m", "pytest", f"--rootdir={root}", "--color=no", "--tb=short"),
            *("-p", "desklane.plugin.lane", f"--desklane-handover={scratch}"),
            f"--desklane-secrets={self._shared.private}",
            # pytest-xvfb would put a DISPLAY of its own in the process.
            *("-p", "no:xvfb", "--assert=rewrite"),
            *("-o", f"cache_dir={scratch / 'cache'}", f"--basetemp={scratch / 'tmp'}"),
            *options_for_pyproject(root, scratch),
            # For its header, an installed plugin may import all of itself.
            *("-v", "--no-header", *self._arguments),
            *(["-n0"] if workers == 1 else [f"-n{workers}", "--maxschedchunk=1"]),
            *paths,
        ]
        env = {k: v for k, v in without_desktop().items() if not k.startswith("PYTEST_")}
        env |= toolchains.outside_home()
        env["DESKLANE_PLATFORM"] = PLATFORM
        env["DESKLANE_DISPLAY_SERVER"] = backend_for(self._lane).display_server
        # A debugger that the arguments ask for needs the keyboard.
        stdin = 0 if self._arguments and _has_stdin() else None
        self.process = self._running.enter_context(
            Kept(command, cwd=root, env=env, log=self.log, stdin=stdin, grace=_KEEPER_GRACE)
        )

    def collect(self) -> list[PlannedCell]:
        answer, deadline = self.scratch / handover.COLLECTION, time.monotonic() + self.patience
        while not answer.exists() and time.monotonic() < deadline:
            if self.process.wait(0.005) is not None:
                break
        list(self.news())
        if not answer.exists():
            status, output = self.process.wait(), last_lines(self.log, 20)
            if self._arguments and status in (0, _USAGE_ERROR):
                raise UsageError("pytest runs no test with these arguments", output=output)
            fate = f"didn't end in {self.patience:g} s" if status is None else self.process.ending()
            raise NotReadyError(f"pytest {fate} before it had declared the cells", output=output)
        found = read_record(answer, Collection)
        if found.failures:
            raise NotReadyError("pytest can't collect the lane", error="\n".join(found.failures))
        if found.mistakes:
            raise UsageError("\n".join(found.mistakes))
        if not found.cells:
            raise NotReadyError(
                f"there is no cell in {', '.join(self._lane.paths)}",
                fix="add a test_*.py there, with a test marked @pytest.mark.cell(app=...)",
            )
        return found.cells

    def give(self, orders: Orders, workers: int) -> None:
        """The workers get ready, and wait for `release`."""
        if not (self._is_unused and workers == 1):
            self._start(workers, collects=False)
        self._is_unused = False
        # The log began before there was a bundle. With this link, even a killed run keeps it.
        if (live := live_path(saved := Path(orders.bundle, PYTEST_LOG))) != saved:
            with suppress(OSError):
                live.hardlink_to(self.log)
        write_json(self.scratch / handover.ORDERS, orders)
        self._orders_gate.open()

    def release(self, variables: dict[str, str]) -> None:
        write_json(self.scratch / handover.VARIABLES, variables)
        self._start_gate.open()

    def news(self) -> Iterator[News]:
        """Secrets are learnt on the way, before anything that might show one."""
        unread = list(self._news.unread())
        self._shared.refresh()
        for each in self._shared.secrets:
            known_secrets.add(each)
        yield from unread

    def stop(self) -> None:
        self._running.close()

    def keep_log(self, bundle: Path) -> None:
        list(self.news())
        write_masked(bundle / PYTEST_LOG, read_log(self.log))


def _has_stdin() -> bool:
    try:
        os.fstat(0)
    except OSError:
        return False
    return True
