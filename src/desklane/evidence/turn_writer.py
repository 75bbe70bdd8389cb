"""Encodes and writes a recording's turns on a thread of their own."""

import functools
import io
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from desklane.records.output_guard import masking
from desklane.system.process.signals import leave_signals_to_main_thread


class TurnWriter:
    """A queue of writes, each masked. What it is given must not change afterwards."""

    def __init__(self) -> None:
        self.has_missed_an_image = False
        self._thread = ThreadPoolExecutor(1, "desklane-turn-writer", leave_signals_to_main_thread)
        self._pending: list[Future[None]] = []
        self._last_image: tuple[Image.Image, bytes] | None = None

    def write(self, paths: Sequence[Path], content: Callable[[], bytes]) -> None:
        def write_all() -> None:
            data = content()
            for path in paths:
                with masking(path, data) as safe:
                    path.write_bytes(safe)

        self._pending.append(self._thread.submit(write_all))

    def write_image(self, paths: Sequence[Path], image: Image.Image) -> None:
        self.write(paths, functools.partial(self._png, image))

    def _png(self, image: Image.Image) -> bytes:
        # One action's after is often the next one's before.
        if not self._last_image or self._last_image[0] != image:
            self._last_image = image, png_bytes(image)
        return self._last_image[1]

    def finish(self) -> None:
        """Wait until all is on the disk, and raise what any write raised."""
        while self._pending:
            self._pending.pop(0).result()

    def close(self) -> None:
        self._thread.shutdown()
        self._last_image = None


def png_bytes(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
