"""The systems, and which one this is."""

import sys
from typing import get_args

from desklane.records.cells import Platform

PLATFORMS: tuple[Platform, ...] = get_args(Platform)
_BY_PYTHONS_NAME: dict[str, Platform] = {"win32": "windows", "darwin": "macos"}
PLATFORM = _BY_PYTHONS_NAME.get(sys.platform, "linux")
