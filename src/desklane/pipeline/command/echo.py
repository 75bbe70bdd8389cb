"""Showing a command's output as it comes."""

from pathlib import Path

from desklane.pipeline.terminal import indented, say
from desklane.pipeline.voice import Voice

# Less than a keeper leaves of a log's start when it cuts it.
_MAX_BYTES = 200 * 2**10


class Echo:
    def __init__(self, log: Path, voice: Voice) -> None:
        self._log, self._voice = log, voice
        self._file = log.open("rb")
        self._unsaid = b""

    def catch_up(self) -> None:
        """Whole lines only, so that no secret gets through in halves."""
        if self._file.closed:
            return
        self._unsaid += self._file.read(_MAX_BYTES - self._file.tell())
        lines, _, self._unsaid = self._unsaid.rpartition(b"\n")
        self._say(lines)
        if self._file.tell() >= _MAX_BYTES:
            self._voice(say, f"  the output goes on in {self._log.name}")
            self._unsaid = b""
            self._file.close()

    def _say(self, lines: bytes) -> None:
        if lines:
            self._voice(say, indented(lines.decode(errors="replace").replace("\r\n", "\n")))

    def close(self) -> None:
        self.catch_up()
        self._say(self._unsaid)
        self._file.close()
