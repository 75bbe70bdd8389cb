"""git.exe and ffmpeg.exe under Wine: each runs the Linux program of its name, and waits for it."""

import ctypes
import re
import sys
import tempfile
from pathlib import Path

kernel = ctypes.cdll.kernel32
kernel.wine_get_unix_file_name.restype = ctypes.c_char_p
SHELL = b'cd "$1" && out=$2 && shift 2 && exec "$@" </dev/null >"$out/1" 2>"$out/2"'


def for_linux(word):
    found = re.fullmatch(r"(file:)?([A-Za-z]:[\\/].*)", str(word))
    if not found:
        return word.encode()
    return (found[1] or "").encode() + kernel.wine_get_unix_file_name(found[2])


def main():
    with tempfile.TemporaryDirectory() as out:
        words = map(for_linux, [Path.cwd(), out, Path(sys.argv[0]).stem, *sys.argv[1:]])
        command = [b"/bin/sh", b"-c", SHELL, b"sh", *words, None]
        spawn = getattr(ctypes.cdll.ntdll, "__wine_unix_spawnvp")
        status = spawn((ctypes.c_char_p * len(command))(*command), True)
        drive = b"Z:" if "--show-toplevel" in sys.argv and not status else b""
        sys.stdout.buffer.write(drive + Path(out, "1").read_bytes())
        sys.stderr.buffer.write(Path(out, "2").read_bytes())
    return status
