"""Notices from an app's tree and its processes that the process of a page has died."""

import contextlib
from collections.abc import Callable, Iterable

import psutil

from desklane.records.tree import Node
from desklane.system.process.managed import is_alive

_PAGE_PROCESS_SIGNS = ("--type=renderer", "WebKitWebProcess")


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
            with contextlib.suppress(psutil.Error):
                command = " ".join((process := psutil.Process(pid)).cmdline())
                if any(sign in command for sign in _PAGE_PROCESS_SIGNS):
                    commands[process] = command
        return commands


def _holder_of(path: list[Node]) -> Node:
    """Return the socket for a page that another process serves, and else the page's window."""
    own = [node for node in path if node.ref.partition("/")[0] == path[0].ref.partition("/")[0]]
    return path[0] if len(own) == len(path) else own[-1]
