"""Whether there is a desktop, and whether macOS lets us drive it and see it."""

import contextlib
import functools
import sys

import psutil

from desklane.errors import NotReadyError

if sys.platform != "darwin":
    raise ImportError("this is for macOS")

import ApplicationServices
import Quartz

_SETTINGS = "System Settings > Privacy & Security"


def require_session() -> None:
    session = Quartz.CGSessionCopyCurrentDictionary()
    if not session or not session.get("kCGSSessionOnConsoleKey"):
        raise NotReadyError(
            "this is no login session that has the screen",
            fix="start desklane from a terminal on the Mac's own desktop, or from a launch agent",
        )
    if session.get("CGSSessionScreenIsLocked"):
        raise NotReadyError(
            "the desktop is locked",
            fix="unlock it, and turn the screen saver and the automatic lock off",
        )


@functools.cache
def require_permissions() -> None:
    """Once for a process, and without the system's prompt, which would stand over the apps."""
    granted = {
        "Accessibility": ApplicationServices.AXIsProcessTrusted(),
        "Screen Recording": Quartz.CGPreflightScreenCaptureAccess(),
    }
    if lacking := [name for name, is_granted in granted.items() if not is_granted]:
        program = _responsible_program()
        steps = [f"add it and turn it on in {_SETTINGS} > {name}" for name in lacking]
        raise NotReadyError(
            f"{program} lacks the permission for {' and '.join(lacking)}",
            fix="\n".join([*steps, "then quit that program, and start it again"]),
        )


def _responsible_program() -> str:
    """A grant is for the program that launchd started, such as a terminal, and all below it."""
    ours = psutil.Process()
    for process in reversed([ours, *ours.parents()]):
        with contextlib.suppress(psutil.Error):
            if process.pid > 1 and (path := process.exe()):
                return "".join(path.partition(".app/")[:2]).rstrip("/")
    return sys.executable
