"""Linux on X11: Xvfb, openbox and XTEST."""
