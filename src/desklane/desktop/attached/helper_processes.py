"""The probe and the sentinel: starting each one's process, and giving it orders."""

import base64
import time
import zlib
from pathlib import Path

from PIL import Image

from desklane.desktop.protocol import DEADLINE, Windows
from desklane.errors import NotReadyError
from desklane.records.jsonfiles import as_record, parse
from desklane.records.sentinel import MAX_SILENCE_MS, SentinelEvent
from desklane.system.environment import without_desktop
from desklane.system.process.conversation import Conversation

# A Python has to start first, and on macOS load AppKit.
_START_PATIENCE = 3 * DEADLINE


class _StandIn:
    def __init__(self, name: str, package: str, windows: Windows, log: Path, *words: str) -> None:
        self._name, self._windows = name, windows
        self._talk = Conversation(
            f"{package}.{name}_window", *words, env=without_desktop(), log=log
        )
        self.id = 0

    def _require(self, order: str, timeout: float = DEADLINE) -> str:
        if (answer := self._talk.ask(order, timeout)) is not None:
            return answer
        process = self._talk.process
        fate = f"didn't answer in {timeout:g} s" if process.wait(0.2) is None else process.ending()
        raise NotReadyError(f"the {self._name} window {fate}", stderr=process.last_output())

    def _activate(self) -> None:
        """From here: neither system lets a program put itself in front."""
        for window in self._windows.stack():
            if window.id == self.id:
                self._windows.activate(window)

    def close(self) -> None:
        self._talk.close()


class AttachedProbe(_StandIn):
    def __init__(self, package: str, windows: Windows, log: Path) -> None:
        super().__init__("probe", package, windows, log)

    def show(self, picture: Image.Image) -> None:
        """Whether it came to the front is for the preflight to say."""
        pixels = base64.b64encode(zlib.compress(picture.tobytes("raw", "BGRX"))).decode()
        order = f"show {picture.width} {picture.height} {pixels}"
        self.id = int(self._require(order, _START_PATIENCE))
        deadline = time.monotonic() + DEADLINE / 2
        while self._windows.active() != self.id and time.monotonic() < deadline:
            self._activate()
            time.sleep(0.02)

    def received(self) -> set[str]:
        return set(self._require("received").split())


class AttachedSentinel(_StandIn):
    """Starts at once, so that it is ready when the app is. It shows nothing until `cover`."""

    def __init__(self, package: str, windows: Windows, journal: Path, log: Path) -> None:
        super().__init__("sentinel", package, windows, log, str(journal))
        self._journal = journal

    def cover(self) -> None:
        self.id = self.id or int(self._require("show", _START_PATIENCE))
        deadline = time.monotonic() + DEADLINE
        while True:
            self._activate()
            if not (lack := self._require("cover")):
                return
            if time.monotonic() > deadline:
                raise NotReadyError(
                    f"the sentinel window couldn't stand in front in {DEADLINE:g} s: {lack}",
                    fix="close whatever stays above other windows; the app must not, either",
                )

    def read(self) -> list[SentinelEvent]:
        self._talk.ask("read", MAX_SILENCE_MS / 1000)
        *lines, _unfinished = self._journal.read_text(encoding="utf-8").split("\n")
        return [as_record(parse(line), SentinelEvent) for line in lines]
