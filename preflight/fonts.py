"""Without a font, every label is a row of boxes, and a video shows nobody anything."""

import subprocess
import sys

# Windows and macOS always have some.
if sys.platform == "linux":
    fonts = subprocess.run(["fc-list", ":lang=en"], capture_output=True, check=True).stdout
    if not fonts.strip():
        sys.exit("no font is installed: sudo apt-get install fonts-dejavu-core")
