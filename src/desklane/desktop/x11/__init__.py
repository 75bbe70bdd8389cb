"""Linux on X11: Xvfb, openbox, XTEST and AT-SPI."""

from typing import Final

from desklane.desktop.routes import RouteNames

PLATFORM: Final = "linux"
DISPLAY_SERVER: Final = "x11"
ROUTES: Final = RouteNames(
    "linux_x_test", "linux_at_spi_action", "linux_at_spi_value", "linux_x_send_event"
)
