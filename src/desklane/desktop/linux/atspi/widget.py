"""What the reader knows of a widget beyond its node, and how its toolkit speaks AT-SPI."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from desklane.desktop.linux.atspi.calls import Ref
from desklane.records.tree import Node, Rect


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
    if name.lower() == "gtk":
        return GTK3 if version.startswith("3.") else GTK4
    return {"Qt": QT, "Chromium": CHROMIUM}.get(name) or Toolkit(name or "this toolkit")


@dataclass
class Widget:
    """A node, with what was learned in reading it. `rect` stays as the toolkit gave it."""

    parent: Node
    ref: Ref
    toolkit: Toolkit
    # A joint is an end of the link to another process's tree, and its child is plugged in.
    is_plugged: bool = False
    is_joint: bool = False
    rect: Rect | None = None
    interfaces: set[str] = field(default_factory=set)
    node: Node = field(init=False)
    # The widget that lists it, and its position in that list.
    holder: "Widget | None" = None
    index: int = 0
    role_number: int = 0
    # GTK 3 tells the size of a widget that is out of view, but not its position.
    size: tuple[int, int] = (0, 0)
    # The area in which its children can be seen, if it scrolls or lies in a widget that does.
    view: Rect | None = None
    is_showing: bool = True
    # The number of children in each row, for a table whose children are its cells.
    row_length: int = 0
