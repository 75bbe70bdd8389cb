"""Builds the Qt fixture with CMake, against the Qt that bootstrap installed, or the system's."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE / "build/cmake"
QT = ";".join(path.as_posix() for path in HERE.parents[1].glob(".venv/qt/6.*/*"))

for arguments in (
    ["-S", HERE, "-B", BUILD, f"-DCMAKE_PREFIX_PATH={QT}"],
    ["--build", BUILD, "--config", "Release"],
):
    if status := subprocess.call(["cmake", *arguments]):
        sys.exit(status)
