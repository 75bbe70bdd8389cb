"""How each toolkit speaks AT-SPI, and what it accepts while its window lacks the focus."""

from typing import Literal, NamedTuple


class Toolkit(NamedTuple):
    """The ways in which one toolkit differs from the others."""

    name: str
    # Keys sent straight to an inactive window. Qt matches no shortcut there.
    posted_keys: Literal["none", "plain", "all"] = "none"
    # A button that is told to act first plays a press, and drops a second request meanwhile.
    press_seconds: float = 0
    # The unit of the length in EditableText.InsertText.
    text_encoding: Literal["utf-8", "utf-16-le"] = "utf-8"


GTK3 = Toolkit("GTK 3", posted_keys="all")
GTK4 = Toolkit("GTK 4", press_seconds=0.26)
QT = Toolkit("Qt", posted_keys="plain", press_seconds=0.11, text_encoding="utf-16-le")
CHROMIUM = Toolkit("Chromium")
WEBKIT = Toolkit("WebKitGTK", posted_keys="all")


def identify(name: str, version: str) -> Toolkit:
    """Return the toolkit with the name and the version that an app reports."""
    if name.lower() == "gtk":
        return GTK3 if version.startswith("3.") else GTK4
    return {"Qt": QT, "Chromium": CHROMIUM}.get(name) or Toolkit(name or "this toolkit")
