"""Each toolkit's corrections, in a module of its own."""

import functools

from desklane.desktop.linux.atspi.toolkit import Toolkit
from desklane.desktop.linux.atspi.toolkits.accesskit import ACCESSKIT
from desklane.desktop.linux.atspi.toolkits.chromium import CHROMIUM
from desklane.desktop.linux.atspi.toolkits.firefox import FIREFOX
from desklane.desktop.linux.atspi.toolkits.gtk2 import GTK2
from desklane.desktop.linux.atspi.toolkits.gtk3 import GTK3
from desklane.desktop.linux.atspi.toolkits.gtk4 import Gtk4
from desklane.desktop.linux.atspi.toolkits.qt import QT
from desklane.desktop.linux.atspi.toolkits.swing import SWING

_BY_NAME = {
    "AccessKit": ACCESSKIT,
    "Chromium": CHROMIUM,
    "egui": ACCESSKIT,
    "GAIL": GTK2,
    "Gecko": FIREFOX,
    "J2SE-access-bridge": SWING,
    "Qt": QT,
    "Slint": ACCESSKIT,
}


@functools.cache
def identify(name: str, version: str) -> Toolkit:
    """Return the toolkit of an app, from the name and version that it reports."""
    if name.lower() == "gtk":
        return GTK3 if version.startswith("3.") else Gtk4(version)
    return _BY_NAME.get(name) or Toolkit(name or "this toolkit")
