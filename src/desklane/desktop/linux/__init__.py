"""What X11 and Wayland share: the buses, AT-SPI, and the environment of an app."""
