"""Linux on Wayland: a headless sway, with no XWayland."""
