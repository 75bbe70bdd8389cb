"""Minimizing the console of a GitHub-hosted Windows runner, which lies over the desktop."""

import os
import re
import sys
from typing import Literal

from desklane.errors import NotReadyError

ConsoleStatus = Literal["minimized", "already_minimized", "not_applicable"]

_CLASSES = ("ConsoleWindowClass", "CASCADIA_HOSTING_WINDOW_CLASS", "WineConsoleClass")
_TITLE = re.compile(r"hosted.?compute.?agent|runner", re.IGNORECASE)


def minimize_runner_console() -> ConsoleStatus:
    """Minimize the console that we inherited, and no other. Call it before any app starts."""
    if sys.platform != "win32":
        return "not_applicable"
    import win32con
    import win32console
    import win32gui

    runner = (os.environ.get("GITHUB_ACTIONS"), os.environ.get("RUNNER_ENVIRONMENT"))
    if runner != ("true", "github-hosted") or not (console := win32console.GetConsoleWindow()):
        return "not_applicable"
    # In Windows Terminal, that is a hidden window which the real window owns.
    console = win32gui.GetAncestor(console, win32con.GA_ROOTOWNER)
    if not win32gui.IsWindowVisible(console):
        return "not_applicable"
    kind, title = win32gui.GetClassName(console), win32gui.GetWindowText(console)
    if kind not in _CLASSES or not _TITLE.search(title):
        raise NotReadyError(
            f'our console is not the runner\'s own: its class is "{kind}", its title "{title}"',
            fix="start desklane from the step's own shell, and leave its title as it is",
        )
    if win32gui.IsIconic(console):
        return "already_minimized"
    win32gui.ShowWindow(console, win32con.SW_MINIMIZE)
    if not win32gui.IsIconic(console):
        raise NotReadyError("the runner's console wouldn't be minimized", fix="run the job again")
    return "minimized"
