"""Starting and controlling the processes that show the probe's and the sentinel's windows."""

import base64
import time
import zlib
from pathlib import Path

from PIL import Image

from desklane.desktop.protocol import DEADLINE, Windows
from desklane.errors import NotReadyError
from desklane.records.sentinel import MAX_SILENCE_MS, SentinelEvent, read_journal
from desklane.system.environment import without_desktop
from desklane.system.process.conversation import Conversation

# A Python has to start first, and on macOS load AppKit.
_START_TIMEOUT = 3 * DEADLINE


class _HelperProcess:
    """A process that shows one window, and takes commands line by line."""

    def __init__(
        self, name: str, package: str, windows: Windows, log: Path, *arguments: str
    ) -> None:
        self._name, self._windows = name, windows
        self._conversation = Conversation(
            f"{package}.{name}_window", *arguments, env=without_desktop(), log=log
        )
        self.id = 0

    def _require(self, command: str, timeout: float = DEADLINE) -> str:
        if (answer := self._conversation.ask(command, timeout)) is not None:
            return answer
        process = self._conversation.process
        outcome = (
            f"didn't answer in {timeout:g} s"
            if process.wait(0.2) is None
            else process.describe_exit()
        )
        raise NotReadyError(f"the {self._name} window {outcome}", stderr=process.last_output())

    def _activate(self) -> None:
        """Bring its window to the front, which neither system lets a program do for itself."""
        for window in self._windows.stack():
            if window.id == self.id:
                self._windows.activate(window)

    def close(self) -> None:
        self._conversation.close()


class AttachedProbe(_HelperProcess):
    """The probe of an attached desktop."""

    def __init__(self, package: str, windows: Windows, log: Path) -> None:
        super().__init__("probe", package, windows, log)

    def show(self, picture: Image.Image) -> None:
        """Show the picture, and try to put it in front. The preflight checks whether it is."""
        pixels = base64.b64encode(zlib.compress(picture.tobytes("raw", "BGRX"))).decode()
        command = f"show {picture.width} {picture.height} {pixels}"
        self.id = int(self._require(command, _START_TIMEOUT))
        deadline = time.monotonic() + DEADLINE / 2
        while self._windows.active() != self.id and time.monotonic() < deadline:
            self._activate()
            time.sleep(0.02)

    def received(self) -> set[str]:
        return set(self._require("received").split())


class AttachedSentinel(_HelperProcess):
    """The sentinel of an attached desktop. It starts at once, to be ready when the app is."""

    def __init__(self, package: str, windows: Windows, journal: Path, log: Path) -> None:
        super().__init__("sentinel", package, windows, log, str(journal))
        self._journal = journal

    def cover(self) -> None:
        self.id = self.id or int(self._require("show", _START_TIMEOUT))
        deadline = time.monotonic() + DEADLINE
        while True:
            self._activate()
            if not (problem := self._require("cover")):
                return
            if time.monotonic() > deadline:
                raise NotReadyError(
                    f"the sentinel window couldn't stand in front in {DEADLINE:g} s: {problem}",
                    fix="close whatever stays above other windows; the app must not, either",
                )

    def read(self) -> list[SentinelEvent]:
        self._conversation.ask("read", MAX_SILENCE_MS / 1000)
        return read_journal(self._journal)
