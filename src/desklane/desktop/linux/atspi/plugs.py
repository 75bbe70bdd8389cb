"""Reading a plug that is in the same process as its socket, as Flutter's is.

To tell where a plugged widget is, ATK's bridge calls the socket over the bus and waits. If the
socket is its own, nobody can answer, and the whole app is blocked for 25 s. So such a plug is told
that its socket has moved to a connection that is gone. That call then fails at once, and the
plug's widgets count from its corner.
"""

from collections.abc import Iterable
from contextlib import closing

from desklane.desktop.linux.atspi.calls import Ref, ask, unwrap
from desklane.desktop.linux.atspi.toolkit import Widget
from desklane.desktop.linux.dbus import Bus

# What ATK answers for a position that it couldn't get.
_UNKNOWN = -1


def is_in_own_socket(widget: Widget) -> bool:
    """Return whether a widget may be a plug whose socket is in the same process."""
    socket = widget.holder
    if socket is None or socket.is_plugged:
        return False
    return socket.is_joint and socket.ref.peer == widget.ref.peer


def release(bus: Bus, plug: Ref, socket: Ref, until: float) -> bool:
    """Keep a plug from calling its socket. Returns False if the widget is no plug after all."""
    calls = [socket.call("Accessible", "GetChildren"), plug.get("Accessible", "Parent")]
    listed, parent = ask(bus, calls, until)
    # A socket counts its plug as a child, but doesn't list it.
    if listed != [] or not parent or Ref(*unwrap(parent, None)).path != socket.path:
        return False
    if Ref(*unwrap(parent, None)).peer == socket.peer:
        with closing(bus.another()) as short_lived:
            ask(short_lived, [plug.call("Socket", "Embedded", "s", socket.path)], until)
    return True


def place(plugs: Iterable[Widget]) -> None:
    """Move the widgets in each released plug to where its socket's holder is."""
    for plug in plugs:
        holder = plug.holder
        while holder and not holder.rect:
            holder = holder.holder
        if holder and holder.rect:
            plug.node.shift(holder.rect.x - _UNKNOWN, holder.rect.y - _UNKNOWN)
