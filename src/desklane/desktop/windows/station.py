"""Whether this is a desktop that a person could use, and seeing it in real pixels."""

import ctypes
import os
import struct
import sys
from typing import Any, NamedTuple, cast

from desklane.errors import NotReadyError

if sys.platform != "win32":
    raise ImportError("this is for Windows")

import pywintypes
import win32con
import win32process
import win32service
import win32ts

_PER_MONITOR_AWARE, _PER_MONITOR_AWARE_V2 = 2, -4
_SESSION_INFO_EX, _LOCKED = 25, 0
_INTERACTIVE = "start desklane, or the CI's runner, from a desktop that someone has logged in to"
_UNLOCK = "unlock it, and turn the screen saver and the automatic lock off"


class SessionState(NamedTuple):
    """The state of a logon session."""

    is_connected: bool
    is_locked: bool


def use_real_pixels() -> None:
    """Stop Windows from scaling our coordinates and captures by the display's zoom."""
    user32 = ctypes.windll.user32
    user32.SetProcessDpiAwarenessContext(ctypes.c_void_p(_PER_MONITOR_AWARE_V2))
    user32.GetThreadDpiAwarenessContext.restype = ctypes.c_void_p
    context = ctypes.c_void_p(user32.GetThreadDpiAwarenessContext())
    if user32.GetAwarenessFromDpiAwarenessContext(context) != _PER_MONITOR_AWARE:
        raise NotReadyError(
            "this process can't be made aware of the display's DPI: it has another setting already",
            fix="turn off the DPI override in python.exe's compatibility settings, and import no "
            "GUI toolkit in a conftest.py",
        )


def require_interactive() -> None:
    """Raise NotReadyError unless we run on a connected, unlocked desktop with a screen."""
    session = win32ts.ProcessIdToSessionId(os.getpid())
    if session == 0:
        raise NotReadyError(
            "this is session 0, a service's, which has no desktop", fix=_INTERACTIVE
        )
    station = _name_of(cast("Any", win32process).GetProcessWindowStation())
    if station.lower() != "winsta0":
        raise NotReadyError(f'the window station "{station}" has no screen', fix=_INTERACTIVE)
    state = session_state()
    if state and not state.is_connected:
        raise NotReadyError(
            f"session {session} is disconnected",
            fix=f"connect to it, or hand it to the console: tscon {session} /dest:console",
        )
    if (state and state.is_locked) or _input_desktop().lower() != "default":
        raise NotReadyError("the desktop is locked, or behind a secure prompt", fix=_UNLOCK)


def session_state() -> SessionState | None:
    """Return whether our session is connected and locked, or None if Windows doesn't say.

    The input desktop doesn't show it, since the lock screen's picture is on the usual one.
    """
    wts, info, size = ctypes.windll.wtsapi32, ctypes.c_void_p(), ctypes.c_uint32()
    session = win32ts.ProcessIdToSessionId(os.getpid())
    answer = (ctypes.byref(info), ctypes.byref(size))
    if not wts.WTSQuerySessionInformationW(None, session, _SESSION_INFO_EX, *answer):
        return None
    # WTSINFOEXW: its level, padding, and then SessionId, SessionState and SessionFlags.
    state, flags = struct.unpack("12xii", ctypes.string_at(info, 20))
    wts.WTSFreeMemory(info)
    return SessionState(state == win32ts.WTSActive, flags == _LOCKED)


def _input_desktop() -> str:
    try:
        desktop: Any = win32service.OpenInputDesktop(0, False, win32con.DESKTOP_READOBJECTS)
    except pywintypes.error:
        return ""  # Winlogon's, which only the system may open.
    try:
        return _name_of(desktop)
    finally:
        desktop.CloseDesktop()


def _name_of(handle: Any) -> str:
    return str(cast("Any", win32service).GetUserObjectInformation(handle, win32con.UOI_NAME))
