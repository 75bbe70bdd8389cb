"""A lane's pytest processes. The one that collects also runs the cells, unless they need xdist.

pytest refuses a pyproject.toml with a byte-order mark or in UTF-16, so it gets a clean copy.
"""

import contextlib
import os
import shlex
import sys
import time
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from desklane import messages
from desklane.config.model import LaneConfig, Project
from desklane.desktop import PLATFORM, backend_for
from desklane.errors import NotReadyError, UsageError
from desklane.messages import Collection, Gate, Job, News, Orders, PlannedCell
from desklane.records.files import read_log
from desklane.records.jsonfiles import read_record, write_json, write_masked
from desklane.records.output_guard import OutputGuard, live_path
from desklane.records.shared_secrets import SharedSecrets
from desklane.redaction import known_secrets
from desklane.system.app_setup import toolchains
from desklane.system.environment import without_desktop
from desklane.system.process.managed import ManagedProcess, last_lines
from desklane.text import decode

_READ_INSTEAD = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")


def options_for_pyproject(root: Path, scratch: Path) -> list[str]:
    pyproject = root / "pyproject.toml"
    if not pyproject.is_file() or any((root / name).exists() for name in _READ_INSTEAD):
        return []
    data = pyproject.read_bytes()
    with contextlib.suppress(ValueError):
        tomllib.loads(data.decode())
        return []
    try:
        text = decode(data)
        settings = tomllib.loads(text).get("tool", {}).get("pytest", {})
    except ValueError:
        return []  # Broken in any encoding, and pytest will say where.
    (scratch / pyproject.name).write_text(text, encoding="utf-8")
    # Both are relative to the config file, which has moved.
    paths = settings.get("ini_options", settings).get("pythonpath", [])
    paths = shlex.split(paths) if isinstance(paths, str) else paths
    return [
        *("-c", str(scratch / pyproject.name), f"--confcutdir={root}"),
        *("-o", f"pythonpath={shlex.join(str(root / path) for path in paths)}"),
    ]


PYTEST_LOG = "pytest.log"
# Longer than that of the keepers inside, so that they remove their folders first.
_KEEPER_GRACE = 3
_USAGE_ERROR = 4


class LanePytest:
    """Starts to collect at once. `arguments` are the user's own for pytest."""

    process: ManagedProcess

    def __init__(
        self, project: Project, lane: LaneConfig, scratch: Path, arguments: list[str]
    ) -> None:
        self._project, self._lane, self._arguments = project, lane, arguments
        self.scratch, self.log = scratch, scratch / PYTEST_LOG
        # For pytest's own work, such as collecting.
        self.timeout = max(lane.timeout, 60)
        self._news = messages.NewsFile(scratch)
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
            appearance=self._lane.appearance,
            timeout=self._lane.timeout,
            collects=collects,
            may_select=bool(self._arguments),
        )
        write_json(scratch / messages.JOB, job)
        self._orders_gate = Gate(scratch / messages.ORDERS_GATE)
        self._start_gate = Gate(scratch / messages.START_GATE)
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
            ManagedProcess(
                command, cwd=root, env=env, log=self.log, stdin=stdin, grace=_KEEPER_GRACE
            )
        )

    def collect(self) -> list[PlannedCell]:
        answer, deadline = self.scratch / messages.COLLECTION, time.monotonic() + self.timeout
        while not answer.exists() and time.monotonic() < deadline:
            if self.process.wait(0.005) is not None:
                break
        list(self.news())
        if not answer.exists():
            status, output = self.process.wait(), last_lines(self.log, 20)
            if self._arguments and status in (0, _USAGE_ERROR):
                raise UsageError("pytest runs no test with these arguments", output=output)
            fate = f"didn't end in {self.timeout:g} s" if status is None else self.process.ending()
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
        write_json(self.scratch / messages.ORDERS, orders)
        self._orders_gate.open()

    def release(self, variables: dict[str, str]) -> None:
        write_json(self.scratch / messages.VARIABLES, variables)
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
