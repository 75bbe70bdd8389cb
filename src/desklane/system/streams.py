"""The encoding of what we print."""

import io
import sys


def print_in_utf8() -> None:
    """On Windows, Python gives a pipe the legacy code page, but JSON and a CI's log are UTF-8."""
    if sys.platform == "win32":
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
