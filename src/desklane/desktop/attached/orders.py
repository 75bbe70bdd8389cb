"""In the probe's or the sentinel's own process: answering orders while its window lives."""

import base64
import queue
import sys
import threading
import zlib
from collections.abc import Callable, Mapping


def serve(orders: Mapping[str, Callable[..., object]], work: Callable[[], None]) -> None:
    """`work` handles the window's events for a moment."""
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            lines.put(line)
        lines.put("")

    threading.Thread(target=listen, daemon=True).start()
    while True:
        work()
        if not lines.empty():
            if not (words := lines.get().split()):
                return
            print(orders[words[0]](*words[1:]) or "", flush=True)


def unpack_pixels(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))
