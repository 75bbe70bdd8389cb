"""An app's surfaces and buffers, as the relay learns of them from the app's messages."""

import itertools
import os
import stat
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from desklane.desktop.wayland.wire import DISPLAY, Message, message
from desklane.records.tree import Rect

TAG = "desklane-"
_GET_REGISTRY, _DELETE_ID = 1, 1
_SET_APP_ID, _PONG = 3, 3
_SERVER_SIDE = 2
# Far from the compositor's own serials, which count up from 0.
FIRST_PING = 2**30
_numbers = itertools.count(1)

# Given an opcode and its arguments. May return requests to add, or an empty list to drop this one.
Handler = Callable[[int, tuple[int, ...]], list[Message] | None]


class Pool:
    """An app's shared memory. Its file stays open for as long as a buffer needs it."""

    def __init__(self, fd: int) -> None:
        self.fd = os.dup(fd)

    def __del__(self) -> None:
        os.close(self.fd)


@dataclass
class Buffer:
    """The part of a pool that holds one picture."""

    pool: Pool
    offset: int
    width: int
    height: int
    stride: int
    format: int


@dataclass(eq=False)
class Surface:
    """A window, a popup or a part of one, in the compositor's units.

    `offset` is its distance from its parent.
    """

    number: int = field(default_factory=lambda: next(_numbers))
    role: str = ""
    parent: "Surface | None" = None
    offset: tuple[int, int] = (0, 0)
    is_below_parent: bool = False
    has_grab: bool = False
    # Whether its app has asked the compositor to draw a frame around it.
    wants_frame: bool = False
    popup_id: int | None = None
    # Whether anything is attached. A buffer that isn't in shared memory can't be read.
    is_mapped: bool = False
    buffer: Buffer | None = None
    scale: int = 1
    scaled_size: tuple[int, int] | None = None
    geometry: Rect | None = None
    # Changes that wait for the next commit.
    pending: dict[str, object] = field(default_factory=dict)

    @property
    def size(self) -> tuple[int, int]:
        if self.scaled_size or not self.buffer:
            return self.scaled_size or (0, 0)
        return self.buffer.width // self.scale, self.buffer.height // self.scale

    @property
    def frame(self) -> Rect:
        """The part that is the window, without its shadow."""
        return self.geometry or Rect(0, 0, *self.size)


class Surfaces:
    """Follows one app's messages, and keeps the state of its surfaces."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.shell = self.last_pong = 0
        self._handlers: dict[int, Handler] = {}
        self._registries: set[int] = set()
        self._surfaces: dict[int, Surface] = {}
        # By the ids of the objects that give a surface its role.
        self._roles: dict[int, Surface] = {}
        self._buffers: dict[int, Buffer] = {}
        self._pools: deque[Pool] = deque()

    def shown(self, role: str) -> Iterator[Surface]:
        """Yield the mapped surfaces with a role: "top", "popup" or "part"."""
        return (s for s in self._surfaces.values() if s.role == role and s.is_mapped)

    def forget(self) -> None:
        """Close the pools now, and not when the cycles among the handlers are collected."""
        for known in (self._handlers, self._surfaces, self._roles, self._buffers, self._pools):
            known.clear()

    def note_fd(self, fd: int) -> None:
        """Keep a descriptor that the app has sent, for the pool that it makes next."""
        # The others that an app sends are the clipboard's pipes.
        if stat.S_ISREG(os.fstat(fd).st_mode):
            self._pools.append(Pool(fd))

    def on_request(self, request: Message) -> list[Message]:
        """Take in a request of the app, and return what the compositor gets in its place."""
        if (request.target, request.opcode) == (DISPLAY, _GET_REGISTRY):
            self._registries.add(request.numbers()[0])
        elif request.target in self._registries:
            self._bind(request.text(1), request.numbers()[-1])
        elif handler := self._handlers.get(request.target):
            instead = handler(request.opcode, request.numbers())
            if instead is not None:
                return [request, *instead] if instead else []
        return [request]

    def on_event(self, event: Message) -> list[Message]:
        """Take in an event of the compositor, and return what the app gets."""
        if (event.target, event.opcode) == (DISPLAY, _DELETE_ID):
            number = event.numbers()[0]
            self._registries.discard(number)
            for known in (self._handlers, self._surfaces, self._roles, self._buffers):
                known.pop(number, None)
        # GTK moves a popup by making it anew, and may then still hear of the old one's end.
        elif (popup := self._roles.get(event.target)) and popup.popup_id == event.target:
            if event.opcode == 0:
                popup.offset = event.numbers()[0], event.numbers()[1]
            elif event.opcode == 1:
                popup.role = ""
        return [event]

    def _bind(self, interface: str, number: int) -> None:
        handlers: dict[str, Handler] = {
            "wl_compositor": self._compositor,
            "wl_subcompositor": self._subcompositor,
            "wl_shm": self._shm,
            "wp_viewporter": self._viewporter,
            "xdg_wm_base": partial(self._shell, number),
            "zxdg_decoration_manager_v1": partial(self._decorations, 1, self._roles),
            "org_kde_kwin_server_decoration_manager": partial(self._decorations, 0, self._surfaces),
        }
        if interface in handlers:
            self._handlers[number] = handlers[interface]

    def _compositor(self, opcode: int, arguments: tuple[int, ...]) -> None:
        if opcode == 0:
            self._surfaces[arguments[0]] = surface = Surface()
            self._handlers[arguments[0]] = partial(self._surface, surface)

    def _surface(self, surface: Surface, opcode: int, arguments: tuple[int, ...]) -> None:
        match opcode:
            case 0:  # destroy
                surface.is_mapped, surface.buffer = False, None
            case 1:  # attach
                surface.pending.update(
                    is_mapped=bool(arguments[0]), buffer=self._buffers.get(arguments[0])
                )
            case 6:  # commit
                vars(surface).update(surface.pending)
                surface.pending.clear()
            case 8:  # set_buffer_scale
                surface.pending["scale"] = max(arguments[0], 1)

    def _shm(self, opcode: int, arguments: tuple[int, ...]) -> None:
        if opcode == 0 and self._pools:
            self._handlers[arguments[0]] = partial(self._pool, self._pools.popleft())

    def _pool(self, pool: Pool, opcode: int, arguments: tuple[int, ...]) -> None:
        if opcode == 0:
            self._buffers[arguments[0]] = Buffer(pool, *arguments[1:6])

    def _viewporter(self, opcode: int, arguments: tuple[int, ...]) -> None:
        if opcode == 1:
            self._handlers[arguments[0]] = partial(self._viewport, self._surfaces[arguments[1]])

    def _viewport(self, surface: Surface, opcode: int, arguments: tuple[int, ...]) -> None:
        if opcode in (0, 2):  # destroy, set_destination
            surface.pending["scaled_size"] = arguments if arguments and min(arguments) > 0 else None

    def _decorations(
        self, create: int, surfaces: dict[int, Surface], opcode: int, arguments: tuple[int, ...]
    ) -> None:
        if opcode == create and (surface := surfaces.get(arguments[1])):
            surface.wants_frame = True
            self._handlers[arguments[0]] = partial(self._decoration, surface)

    def _decoration(self, surface: Surface, opcode: int, arguments: tuple[int, ...]) -> None:
        if opcode == 1:  # set_mode, or KDE's request_mode
            surface.wants_frame = arguments[0] == _SERVER_SIDE

    def _subcompositor(self, opcode: int, arguments: tuple[int, ...]) -> None:
        if opcode == 1:
            part = self._surfaces[arguments[1]]
            part.role, part.parent, part.offset = "part", self._surfaces[arguments[2]], (0, 0)
            self._handlers[arguments[0]] = partial(self._part, part)

    def _part(self, part: Surface, opcode: int, arguments: tuple[int, ...]) -> None:
        match opcode:
            case 0:  # destroy
                part.role = ""
            case 1:  # set_position
                part.offset = arguments[0], arguments[1]
            # place_above, place_below
            case 2 | 3 if self._surfaces.get(arguments[0]) is part.parent:
                part.is_below_parent = opcode == 3

    def _shell(self, number: int, opcode: int, arguments: tuple[int, ...]) -> list[Message] | None:
        if opcode == 2:  # get_xdg_surface
            self.shell, self._roles[arguments[0]] = number, self._surfaces[arguments[1]]
            self._handlers[arguments[0]] = partial(self._xdg_surface, self._roles[arguments[0]])
        elif opcode == _PONG and arguments[0] >= FIRST_PING:
            self.last_pong = arguments[0]
            return []
        return None

    def _xdg_surface(
        self, surface: Surface, opcode: int, arguments: tuple[int, ...]
    ) -> list[Message] | None:
        if opcode == 1:  # get_toplevel
            surface.role, surface.parent, self._roles[arguments[0]] = "top", None, surface
            self._handlers[arguments[0]] = partial(self._top, surface)
            # To sway, all windows are the relay's. By this name we know which is which.
            return [message(arguments[0], _SET_APP_ID, f"{TAG}{surface.number}")]
        if opcode == 2:  # get_popup
            surface.role, surface.parent = "popup", self._roles.get(arguments[1])
            surface.has_grab, surface.popup_id = False, arguments[0]
            self._roles[arguments[0]] = surface
            self._handlers[arguments[0]] = partial(self._popup, surface)
        elif opcode == 3:  # set_window_geometry
            surface.pending["geometry"] = Rect(*arguments)
        return None

    def _top(self, top: Surface, opcode: int, arguments: tuple[int, ...]) -> list[Message] | None:
        if opcode == 0:  # destroy
            top.role = ""
        elif opcode == 1:  # set_parent
            top.parent = self._roles.get(arguments[0])
        return [] if opcode == _SET_APP_ID else None

    def _popup(self, popup: Surface, opcode: int, arguments: tuple[int, ...]) -> None:
        if opcode == 0:  # destroy
            popup.role, popup.popup_id = "", None
        elif opcode == 1:  # grab
            popup.has_grab = True
