"""The probe's process, which shows the preflight's picture and records its input."""

import ctypes
import struct
import sys
from ctypes import wintypes

from desklane.desktop.attached.helper_windows import serve, unpack_pixels
from desklane.desktop.windows.own_window import open_window, take_events

if sys.platform != "win32":
    raise ImportError("this is for Windows")

import win32api
import win32con as w

_INPUT = {w.WM_LBUTTONUP: "click", w.WM_KEYUP: "key"}


def main() -> None:
    received: set[str] = set()

    def show(across: str, down: str, packed: str) -> int:
        width, height, pixels = int(across), int(down), unpack_pixels(packed)
        # A BITMAPINFOHEADER. A negative height puts the first row at the top.
        header = struct.pack("IiiHH24x", 40, width, -height, 1, 32)

        def get_bounds() -> tuple[int, int, int, int]:
            room = [win32api.GetSystemMetrics(side) for side in (w.SM_CXSCREEN, w.SM_CYSCREEN)]
            return (room[0] - width) // 2, (room[1] - height) // 2, width, height

        def paint(canvas: int) -> None:
            ctypes.windll.gdi32.SetDIBitsToDevice(
                wintypes.HDC(canvas), 0, 0, width, height, 0, 0, 0, height, pixels, header, 0
            )

        def on_event(message: int, _: int) -> None:
            if message in _INPUT:
                received.add(_INPUT[message])

        return open_window("desklane preflight", get_bounds, paint, on_event)

    serve({"show": show, "received": lambda: " ".join(received)}, lambda: take_events(0.01))


if __name__ == "__main__":
    main()
