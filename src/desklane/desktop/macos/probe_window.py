"""The probe's process, which shows the preflight's picture and records its input."""

import sys
from typing import Any

from desklane.desktop.attached.helper_windows import serve, unpack_pixels
from desklane.desktop.macos.own_window import new_window, present, start_app, take_events

if sys.platform != "darwin":
    raise ImportError("this is for macOS")

import AppKit as kit
import Quartz as q

_INPUT = {kit.NSEventTypeLeftMouseUp: "click", kit.NSEventTypeKeyUp: "key"}


def main() -> None:
    screen = start_app()
    received: set[str] = set()
    windows = []

    def show(across: str, down: str, packed: str) -> int:
        width, height, pixels = int(across), int(down), unpack_pixels(packed)
        # In the display's own colours and pixels, so that nothing is converted on the way.
        colours, scale = screen.colorSpace(), screen.backingScaleFactor()
        data = q.CGDataProviderCreateWithCFData(
            kit.NSData.dataWithBytes_length_(pixels, len(pixels))
        )
        layout = q.kCGImageAlphaNoneSkipFirst | q.kCGBitmapByteOrder32Little
        image = q.CGImageCreate(
            *(width, height, 8, 32, width * 4, colours.CGColorSpace(), layout, data),
            *(None, False, q.kCGRenderingIntentDefault),
        )
        size, room = (width / scale, height / scale), screen.frame().size
        window = new_window("desklane preflight", ((room.width // 2, room.height // 2), size))
        window.setColorSpace_(colours)
        view = kit.NSImageView.alloc().initWithFrame_(((0, 0), size))
        view.setImage_(kit.NSImage.alloc().initWithCGImage_size_(image, size))
        window.setContentView_(view)
        windows.append(window)
        return present(window)

    def on_event(event: Any) -> None:
        if event.type() in _INPUT:
            received.add(_INPUT[event.type()])

    serve(
        {"show": show, "received": lambda: " ".join(received)}, lambda: take_events(0.01, on_event)
    )


if __name__ == "__main__":
    main()
