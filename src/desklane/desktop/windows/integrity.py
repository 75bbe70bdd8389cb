"""User Interface Privilege Isolation: Windows drops our input to a process of a higher level."""

import functools
import os
import sys
from typing import Any

if sys.platform != "win32":
    raise ImportError("this is for Windows")

import pywintypes
import win32api
import win32con
import win32security
import winerror


def outranks_us(pid: int) -> bool:
    try:
        return _level_of(pid) > _own_level()
    except pywintypes.error as error:
        return error.winerror == winerror.ERROR_ACCESS_DENIED


@functools.cache
def _own_level() -> int:
    return _level_of(os.getpid())


def _level_of(pid: int) -> int:
    process = win32api.OpenProcess(win32con.PROCESS_QUERY_LIMITED_INFORMATION, False, pid)
    token = win32security.OpenProcessToken(process, win32con.TOKEN_QUERY)
    label: Any = win32security.GetTokenInformation(token, win32security.TokenIntegrityLevel)[0]
    return int(label.GetSubAuthority(label.GetSubAuthorityCount() - 1))
