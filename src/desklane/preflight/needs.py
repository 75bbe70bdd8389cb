"""What a lane will use, and so what its preflight checks."""

from typing import TYPE_CHECKING, NamedTuple

from desklane.config.model import DesktopConfig

if TYPE_CHECKING:
    from desklane.preflight.trial import PreflightDesktop


class Needs(NamedTuple):
    """The apps are tried in the first look. One that is only read by page needs no other tree."""

    apps: list[str]
    appearances: list[DesktopConfig]
    guards: bool = True
    pages: bool = False
    only_by_page: frozenset[str] = frozenset()
    watch: bool = False
    services: tuple[str, ...] = ()
    command_lanes: tuple[str, ...] = ()
    # Of the first look, if it was started ahead.
    trial: "PreflightDesktop | None" = None
