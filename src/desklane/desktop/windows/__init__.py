"""Windows: SendInput, GDI and UI Automation. Experimental."""
