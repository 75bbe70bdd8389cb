"""What the layers above know of a kind of desktop before they start one."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from desklane.records.cells import DisplayServer, Oracle, Platform
from desklane.records.sentinel import GUARDS

if TYPE_CHECKING:
    from desklane.config.model import DesktopConfig
    from desklane.desktop.protocol import Desktop
    from desklane.system.programs import Missing


class RouteNames(NamedTuple):
    """What the records call each way into an app. Not every desktop can post keys."""

    input: str
    action: str
    value: str
    posted_keys: str | None = None


class Session(Protocol):
    """A backend's module."""

    def start(self, look: "DesktopConfig", log: Path) -> "Desktop": ...

    def missing_programs(self, *, to_share: bool) -> list["Missing"]: ...


class Backend(NamedTuple):
    platform: Platform
    display_server: DisplayServer
    routes: RouteNames
    module: str
    # The way out where the preflight finds that windows, input or capture don't work.
    fix: str
    # Those of the sentinel's oracles that it can prove. No other enters a contract.
    guards: tuple[Oracle, ...] = GUARDS
    # It attaches to the one desktop that there is, and so has one worker.
    is_attached: bool = False

    @property
    def session(self) -> Session:
        return cast("Session", import_module(self.module))
