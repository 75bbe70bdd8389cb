"""The preflight's window. It goes through the relay, as an app's does."""

import contextlib
import threading
from collections.abc import Iterator

from PIL import Image

from desklane.desktop.wayland.canvas import Canvas
from desklane.desktop.wayland.windows import WaylandWindows
from desklane.desktop.wayland.wire import WaylandClient
from desklane.errors import NotReadyError
from desklane.system.process.signals import leave_signals_to_main_thread

_INPUT = {"button": "click", "key": "key"}


class WaylandProbe:
    """Implements `Probe`. A thread passes it the window's input."""

    def __init__(self) -> None:
        self.id = 0
        self._received: frozenset[str] = frozenset()

    def on_input(self, event: str, arguments: tuple[int, ...]) -> None:
        is_release = not arguments[-1]
        if event in _INPUT and is_release:
            self._received |= {_INPUT[event]}

    def received(self) -> set[str]:
        return set(self._received)


@contextlib.contextmanager
def open_probe(
    display: str, windows: WaylandWindows, picture: Image.Image, scale: int
) -> Iterator[WaylandProbe]:
    """Show a picture in a probe window, for the length of the block."""
    probe, closing = WaylandProbe(), threading.Event()
    with contextlib.closing(WaylandClient(display)) as client:
        canvas = Canvas(client, "desklane preflight", probe.on_input)
        canvas.show(picture.convert("RGBA").tobytes("raw", "BGRA"), picture.size, scale)
        probe.id = max(windows.oldest_first(), default=0)

        def answer() -> None:
            leave_signals_to_main_thread()
            with contextlib.suppress(NotReadyError):
                while not closing.is_set():
                    client.listen(0.02)

        (thread := threading.Thread(target=answer, daemon=True)).start()
        try:
            yield probe
        finally:
            closing.set()
            thread.join()
