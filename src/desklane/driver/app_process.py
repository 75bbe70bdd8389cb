"""Starts an app's processes in its home folder, and notices when one of them has died."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from desklane.config.model import Project
from desklane.desktop.protocol import Desktop
from desklane.driver.page import channels
from desklane.errors import AppError
from desklane.records.failure import ProcessFacts
from desklane.records.output_guard import live_path
from desklane.records.tree import Node
from desklane.system.app_setup import firefox, toolchains
from desklane.system.app_setup.electron import command_text
from desklane.system.app_setup.toolchains import without_notices
from desklane.system.app_setup.toolkits import (
    arguments_for,
    prepare_profile,
    variables_for,
    with_own_profile,
)
from desklane.system.distributions import file_search_command, install_command
from desklane.system.process.keeper.cleanup import MAX_OUTPUT_BYTES
from desklane.system.process.managed import ManagedProcess, describe_status, is_alive

if sys.platform == "linux":
    from desklane.system.process.exit_watch import ExitWatch

_FIXES = {
    'Qt platform plugin "xcb"': install_command("libxcb-cursor0"),
    'Qt platform plugin "wayland"': (
        f"{install_command('qt6-wayland')}; or, for Qt 5: {install_command('qtwayland5')}"
    ),
    "error while loading shared libraries": (
        f"install that library; {file_search_command()} names its package"
    ),
    "without --no-sandbox": 'set the app\'s toolkit to "chromium", "electron" or "qtwebengine"',
}
_PAGE_PROCESS_SIGNS = ("--type=renderer", "WebKitWebProcess")
# SIGHUP, SIGINT, SIGKILL and SIGTERM, which Windows has no names for.
_REQUESTS_TO_END = (1, 2, 9, 15)


def is_crash(status: int) -> bool:
    """Return whether a status tells of a fault, and not of the app's choice or a request to end."""
    return status >= 2**31 or (status < 0 and -status not in _REQUESTS_TO_END)


class AppProcess:
    """The app's command and all that it starts. `channel` leads to its web pages, if any.

    `stop` also removes the home.
    """

    def __init__(
        self,
        project: Project,
        name: str,
        desktop: Desktop,
        log: Path,
        home: Path,
        *,
        debugs_pages: bool,
        by_page: bool,
    ) -> None:
        self._name, config = name, project.apps[name]
        program, arguments = config.command[0], arguments_for(config, desktop.appearance)
        command = command_text(config.command, project.folder_of(name))
        flag = channels.flag_for(config, command) if debugs_pages else None
        written = " ".join(arguments) if config.debugging_port else command
        if flag and flag.partition("=")[0] not in written:
            arguments.append(flag)
        pipe = channels.DebuggingPipe() if flag == channels.PIPE_FLAG else None
        is_debugged = bool(flag) or channels.PORT_FLAG in command
        qt_port = channels.qt_variables(config, command, by_page=by_page) if debugs_pages else {}
        env = desktop.environment(home)
        env |= prepare_profile(config, home, is_debugged=is_debugged)
        if config.known_toolkit == "firefox":
            env |= firefox.prepare(config, desktop.appearance, home, command)
        env = toolchains.for_app(env, config.env, command)
        self.env = env | variables_for(config, env)
        # After a restart, the log begins with the earlier output.
        log_size = live.stat().st_size if (live := live_path(log)).exists() else 0
        arguments = with_own_profile(config, arguments, home, command)
        self.managed_process = ManagedProcess(
            [project.locate(name, program) or program, *arguments],
            cwd=project.folder_of(name),
            env=self.env | qt_port,
            log=log,
            passed_fds=pipe.descriptors() if pipe else {},
            remove=[home],
        )
        if pipe:
            pipe.close_app_end()
        port = channels.DebuggingPort(self.managed_process, log_size) if flag or qt_port else None
        self.channel = pipe or port
        # The process that owns the main window, once there is one.
        self.pid = self.managed_process.pid
        self._followed: psutil.Process | None = None
        # Whether the cell has checked its exit status, which is then no failure.
        self.is_status_checked = False
        if sys.platform == "linux":
            self._watch: ExitWatch | None = None

    def follow(self, pid: int) -> None:
        """Treat this process as the app itself, since a wrapper may hide how the app ended."""
        self.pid = pid
        with suppress(psutil.Error):
            self._followed = psutil.Process(pid)
        if sys.platform == "linux":
            if self._watch:
                self._watch.close()
            self._watch = None if pid == self.managed_process.pid else ExitWatch(pid)

    def has_quit(self) -> bool:
        """Return whether the process that is followed has ended, and not by a crash."""
        if not self._followed or is_alive(self._followed):
            return False
        if sys.platform == "linux" and self._watch and self._watch.has_unknown_status():
            return False
        return not self.status()

    def status(self) -> int | None:
        """Return the exit status of the app or its command. 0 and None are no crash."""
        status = self._own_status() or self.managed_process.wait()
        status = status or self.managed_process.orphan_status(self.pid)
        return 0 if status and self.is_status_checked and not is_crash(status) else status

    def final_status(self) -> int | None:
        """Return the status of the process that is followed, or None until that is known."""
        if self._followed and is_alive(self._followed):
            return None
        own = self._own_status()
        return self.managed_process.wait() if own is None else own

    def _own_status(self) -> int | None:
        if sys.platform == "linux" and self._watch:
            return self._watch.status()
        return None

    def require_no_flood(self) -> None:
        if self.managed_process.has_flooded():
            fix = "turn its logging down; the log keeps the first and the last lines"
            raise self.error(f"printed over {MAX_OUTPUT_BYTES // 2**20} MiB", fix)

    def require_no_crash(self) -> None:
        self.require_no_flood()
        if status := self.status():
            fix = f"if that is meant, assert app.wait_for_exit() == {status}"
            raise self.error(describe_status(status), "" if is_crash(status) else fix)
        if sys.platform == "linux" and self._watch and self._watch.has_unknown_status():
            raise self.error(
                "has ended behind a wrapper, and this system doesn't tell whether it crashed",
                fix="start the app with exec in the wrapper's last line",
            )

    def facts(self) -> list[ProcessFacts]:
        """Return the name and state of each of the app's processes, for a failure's report."""
        found: dict[int, tuple[str, str]] = {}
        for pid in sorted(self.managed_process.pids()):
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                found[pid] = process.name(), process.status()
        if self.pid not in found:
            status = self.status()
            found[self.pid] = "", "ended" if status is None else describe_status(status)
        return [
            ProcessFacts(app=self._name, pid=pid, name=name, state=state)
            for pid, (name, state) in found.items()
        ]

    def output(self) -> str:
        log = self.managed_process.log
        return log.read_bytes().decode(errors="replace") if log else ""

    def error(self, what: str, fix: str = "") -> AppError:
        """Return an error about the app, with the end of its output and a remedy that fits it."""
        output = without_notices(self.managed_process.last_output())
        fix = next((remedy for sign, remedy in _FIXES.items() if sign in output), fix)
        log = str(self.managed_process.saved_log)
        return AppError(f'app "{self._name}" {what}', stderr=output, fix=fix, log=log)

    def stop(self) -> None:
        try:
            self.managed_process.stop()
        finally:
            # Only now, since Chromium quits when its pipe closes.
            if self.channel:
                self.channel.close()
            if sys.platform == "linux" and self._watch:
                self._watch.close()


class PageProcesses:
    """Follows the pages in an app's trees. `pids` lists the app's processes."""

    def __init__(self, pids: Callable[[], Iterable[int]]) -> None:
        self._pids = pids
        self._commands: dict[psutil.Process, str] = {}
        self._documents: set[str] = set()
        # The refs of the app's own widgets in which a page has shown.
        self._holders: set[str] = set()

    def has_lost_a_page(self, tree: Node) -> bool:
        """Return whether a widget lacks the page that it had, and a page's process is gone.

        Either alone is usual: an app may hide a page, and a navigation may end its process.
        """
        documents = [node for node in tree.walk() if node.role == "document"]
        holders = {_holder_of(tree.path_to(document)).ref for document in documents}
        emptied = self._holders - holders
        if emptied and any(node.ref in emptied for node in tree.walk()):
            return not all(map(is_alive, self._commands))
        if (refs := {document.ref for document in documents}) - self._documents:
            self._commands = self._running()
        self._documents, self._holders = refs, holders
        return False

    def hides_errors(self, output: str) -> bool:
        """Return whether the app has pages whose uncaught errors don't reach its output."""
        signs = ("--enable-logging", "QtWebEngineProcess")
        quiet = [c for c in self._running().values() if not any(sign in c for sign in signs)]
        # WebKit prints a page's console only if the app asks it to.
        return bool(quiet) and "CONSOLE " not in output

    def _running(self) -> dict[psutil.Process, str]:
        commands = {}
        for pid in self._pids():
            with suppress(psutil.Error):
                command = " ".join((process := psutil.Process(pid)).cmdline())
                if any(sign in command for sign in _PAGE_PROCESS_SIGNS):
                    commands[process] = command
        return commands


def _holder_of(path: list[Node]) -> Node:
    """Return the socket for a page that another process serves, and else the page's window."""
    own = [node for node in path if node.ref.partition("/")[0] == path[0].ref.partition("/")[0]]
    return path[0] if len(own) == len(path) else own[-1]
