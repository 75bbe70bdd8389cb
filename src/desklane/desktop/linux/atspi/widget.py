"""What the reader knows of a widget beyond its node."""

from dataclasses import dataclass, field

from desklane.desktop.linux.atspi.calls import Ref
from desklane.desktop.linux.atspi.toolkits import Toolkit
from desklane.records.tree import Node, Rect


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
