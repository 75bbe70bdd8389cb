"""The preflight's window, drawn with plain X requests."""

from PIL import Image
from Xlib import X

from desklane.desktop.x11.connection import X11Connection

_INPUT = {X.ButtonRelease: "click", X.KeyRelease: "key"}
# A request holds 256 KiB at most.
_ROWS_A_REQUEST = 16


class X11Probe:
    """Implements `Probe`. The window lasts as long as its connection."""

    def __init__(self, connection: X11Connection, picture: Image.Image) -> None:
        self._connection = connection
        self._received: set[str] = set()
        width, height = picture.size
        with connection.use() as display:
            screen = display.screen()
            # As the window's background, the picture is drawn by the server whenever it shows.
            background = screen.root.create_pixmap(width, height, screen.root_depth)
            pen = background.create_gc()
            for top in range(0, height, _ROWS_A_REQUEST):
                strip = picture.crop((0, top, width, min(top + _ROWS_A_REQUEST, height)))
                pixels = strip.tobytes("raw", "BGRX")
                background.put_image(
                    pen, 0, top, *strip.size, X.ZPixmap, screen.root_depth, 0, pixels
                )
            window = screen.root.create_window(
                *(0, 0, width, height, 0, screen.root_depth),
                background_pixmap=background,
                event_mask=X.ButtonPressMask | X.ButtonReleaseMask | X.KeyReleaseMask,
            )
            window.set_wm_name("desklane preflight")
            window.map()
            display.sync()
        self.id: int = window.id

    def received(self) -> set[str]:
        with self._connection.use() as display:
            while display.pending_events():
                if kind := _INPUT.get(display.next_event().type):
                    self._received.add(kind)
        return self._received
