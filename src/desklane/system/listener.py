"""An address that only our user's programs on this machine can connect to.

Nothing here waits: what can't be done now raises BlockingIOError.
"""

import sys
from typing import Protocol

if sys.platform == "win32":
    from desklane.system.windows.listener import Listener
else:
    from desklane.system.posix.listener import Listener

__all__ = ["Connection", "Listener"]


class Connection(Protocol):
    def recv(self, size: int, /) -> bytes: ...

    def send(self, data: bytes, /) -> int: ...

    def close(self) -> None: ...
