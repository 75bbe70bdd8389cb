"""Starting and controlling the sentinel's process on Linux."""

from collections.abc import Callable
from pathlib import Path

from desklane.desktop.protocol import DEADLINE
from desklane.errors import NotReadyError
from desklane.records.sentinel import MAX_SILENCE_MS, SentinelEvent, read_journal
from desklane.system.process.conversation import Conversation


class SentinelProcess:
    """The sentinel of a Linux desktop.

    It starts at once, to be ready when the app is. `module` is the display server's sentinel
    window. `on_show` gets that window's id.
    """

    def __init__(
        self,
        module: str,
        arguments: list[str],
        env: dict[str, str],
        journal: Path,
        log: Path,
        on_show: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._on_show, self._journal = on_show, journal
        self._is_shown = False
        self._conversation = Conversation(module, str(journal), *arguments, env=env, log=log)

    def cover(self) -> None:
        if not self._is_shown:
            self._on_show(int(self._require("show")))
            self._is_shown = True
        self._require("cover")

    def read(self) -> list[SentinelEvent]:
        self._conversation.ask("read", MAX_SILENCE_MS / 1000)
        return read_journal(self._journal)

    def _require(self, command: str) -> str:
        if answer := self._conversation.ask(command, DEADLINE):
            return answer
        process = self._conversation.process
        stalled = process.wait(0.2) is None
        outcome = f"couldn't stand in front with the focus in {DEADLINE:g} s"
        raise NotReadyError(
            f"the sentinel window {outcome if stalled else process.describe_exit()}",
            stderr=process.last_output(),
            fix="the app must not keep itself above others, or hold a grab" if stalled else "",
        )

    def close(self) -> None:
        self._conversation.close()
