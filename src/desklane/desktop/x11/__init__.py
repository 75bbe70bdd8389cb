"""Linux on X11: Xvfb, openbox, XTEST and AT-SPI."""
