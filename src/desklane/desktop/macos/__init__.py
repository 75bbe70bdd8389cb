"""macOS: Quartz events, the window server and the accessibility API. Experimental."""
