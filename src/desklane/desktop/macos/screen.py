"""The pixels of the main display, and of a single window.

macOS places things in points. All that leaves this backend is in pixels, which on a Retina display
are `scale` to a point.
"""

import sys
from collections.abc import Mapping
from typing import Any

from PIL import Image

from desklane.desktop.macos.camera import Camera
from desklane.desktop.protocol import Frame, Window
from desklane.errors import NotReadyError
from desklane.records.tree import Point, Rect

if sys.platform != "darwin":
    raise ImportError("this is for macOS")

import objc
import Quartz


def display_mode() -> tuple[tuple[int, int], float]:
    """Return the main display's size in pixels, and its scale."""
    if not (mode := Quartz.CGDisplayCopyDisplayMode(Quartz.CGMainDisplayID())):
        raise NotReadyError("there is no display", fix="connect one, or wake it")
    size = Quartz.CGDisplayModeGetPixelWidth(mode), Quartz.CGDisplayModeGetPixelHeight(mode)
    return size, size[0] / Quartz.CGDisplayModeGetWidth(mode)


class ScreenGrabber:
    """Captures the main display and single windows."""

    def __init__(self) -> None:
        self.size, self.scale = display_mode()
        self._camera = Camera()

    def in_pixels(self, bounds: Mapping[str, float]) -> Rect:
        """Convert the window server's bounds from points to pixels."""
        return Rect(*(round(bounds[key] * self.scale) for key in ("X", "Y", "Width", "Height")))

    def grab(self) -> Frame:
        # Without a pool of its own, a thread would keep every image.
        with objc.autorelease_pool():
            image = self._camera.display_image(self.size)
            if not (pixels := _pixels_of(image, self.size)):
                raise NotReadyError(
                    f"macOS gave no {self.size[0]}x{self.size[1]} image of the screen",
                    fix="keep the display awake, and leave its resolution as it is",
                )
            position = Quartz.CGEventGetLocation(Quartz.CGEventCreate(None))
            pointer = Point(round(position.x * self.scale), round(position.y * self.scale))
            return Frame(self.size, pixels, pointer)

    def window_image(self, window: Window) -> Image.Image | None:
        """Capture a window, covered or not. Return None if it has gone or changed its size."""
        size = window.outer.width, window.outer.height
        with objc.autorelease_pool():
            image = self._camera.window_image(window.id, size, self.scale)
            pixels = _pixels_of(image, size)
        return Image.frombytes("RGB", size, pixels, "raw", "BGRX") if pixels else None


def _pixels_of(image: Any, size: tuple[int, int]) -> bytes:
    """Return an image's pixels, or nothing if it doesn't have that size."""
    if not image or (Quartz.CGImageGetWidth(image), Quartz.CGImageGetHeight(image)) != size:
        return b""
    if Quartz.CGImageGetBitsPerPixel(image) != 32:
        raise NotReadyError("the screen isn't in 8-bit colour", fix="turn HDR off for the display")
    data = bytes(Quartz.CGDataProviderCopyData(Quartz.CGImageGetDataProvider(image)))
    # Each row may be padded.
    stride, row = Quartz.CGImageGetBytesPerRow(image), size[0] * 4
    return b"".join(data[start : start + row] for start in range(0, stride * size[1], stride))
