"""A window's picture, from the buffers that its app has handed to the compositor."""

import os
import sys

from PIL import Image

from desklane.desktop.wayland.buffers import ARGB, XRGB
from desklane.desktop.wayland.surfaces import Surface, Surfaces
from desklane.errors import NotReadyError

if sys.platform != "linux":
    raise ImportError("this is for Linux")

_ABGR, _XBGR = (int.from_bytes(code, "little") for code in (b"AB24", b"XB24"))
# Pillow's mode, and its name for the order of the bytes. Alpha is premultiplied.
_LAYOUTS = {
    ARGB: ("RGBA", "BGRa"),
    XRGB: ("RGB", "BGRX"),
    _ABGR: ("RGBA", "RGBa"),
    _XBGR: ("RGB", "RGBX"),
}


def paint(
    picture: Image.Image, surfaces: Surfaces, surface: Surface, corner: tuple[int, int], scale: int
) -> bool:
    """With its subsurfaces. False if it shows nothing just now."""
    if not surface.is_mapped:
        return False
    parts = [part for part in surfaces.shown("part") if part.parent is surface]
    for layer in sorted([surface, *parts], key=lambda s: s is surface or not s.is_below_parent):
        if layer is surface:
            image = _read(surface, scale)
            picture.paste(image, corner, image if image.mode == "RGBA" else None)
        else:
            right, down = (gap * scale for gap in layer.offset)
            paint(picture, surfaces, layer, (corner[0] + right, corner[1] + down), scale)
    return True


def _read(surface: Surface, scale: int) -> Image.Image:
    buffer = surface.buffer
    if not buffer or buffer.format not in _LAYOUTS:
        raise NotReadyError(
            "a window's pixels aren't in shared memory, at eight bits a colour",
            fix="have the app draw in software",
        )
    mode, layout = _LAYOUTS[buffer.format]
    length = buffer.stride * buffer.height
    pixels = os.pread(buffer.pool.fd, length, buffer.offset).ljust(length, b"\0")
    size = buffer.width, buffer.height
    image = Image.frombytes(mode, size, pixels, "raw", layout, buffer.stride)
    shown = surface.size[0] * scale, surface.size[1] * scale
    return image if shown == size else image.resize(shown)
