"""Waiting for a descriptor, and at a gate, in this system's way."""

import sys

if sys.platform == "win32":
    from desklane.system.windows.waiting import Gate, wait_at, wait_readable
else:
    from desklane.system.posix.waiting import Gate, wait_at, wait_readable

__all__ = ["Gate", "wait_at", "wait_readable"]
