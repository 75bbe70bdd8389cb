"""The desktop that a preflight checks."""

from contextlib import ExitStack

from desklane.config.model import DesktopConfig
from desklane.desktop import start_desktop
from desklane.desktop.protocol import Desktop
from desklane.errors import DesklaneError
from desklane.system.filesystem import scratch_folder


class PreflightDesktop:
    """It may be started ahead, and then keeps a fault for the check that asks for the desktop."""

    def __init__(self, appearance: DesktopConfig) -> None:
        self.appearance = appearance
        self._started: Desktop | DesklaneError | OSError | None = None
        self._stack = ExitStack()
        self.scratch = self._stack.enter_context(scratch_folder())
        # Apart from the preflight's, so that an error shows the last lines of its own process.
        self.log = self.scratch / "desktop.log"

    def start(self) -> Desktop | DesklaneError | OSError:
        if self._started is None:
            try:
                self._started = start_desktop(self.appearance, self.log)
                self._stack.callback(self._started.close)
            except (DesklaneError, OSError) as fault:
                self._started = fault
        return self._started

    def desktop(self) -> Desktop:
        if isinstance(started := self.start(), Exception):
            raise started
        return started

    def close(self) -> None:
        self._stack.close()
