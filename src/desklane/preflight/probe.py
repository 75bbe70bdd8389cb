"""The checks that use the probe: a window of our own that shows a known pattern."""

import random
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from PIL import Image, ImageChops, ImageStat

from desklane.desktop import backend_for
from desklane.desktop.protocol import DEADLINE, Desktop, Probe, Sentinel, Window
from desklane.driver.waiting import attempts
from desklane.errors import NotReadyError
from desklane.records.cells import Oracle
from desklane.records.sentinel import disturbances, guard_faults
from desklane.records.tree import Point

_TIMEOUT_MS = DEADLINE * 1000 / 2
_BLOCK, _COLUMNS, _ROWS = 32, 4, 3
_COLOURS = [(r, g, b) for r in (0, 255) for g in (0, 128, 255) for b in (0, 255)]


def new_pattern() -> Image.Image:
    """Return shuffled blocks of colour, which no stale, shifted or miscoloured image matches."""
    picture = Image.new("RGB", (_COLUMNS, _ROWS))
    picture.putdata(random.sample(_COLOURS, len(_COLOURS)))
    return picture.resize((_COLUMNS * _BLOCK, _ROWS * _BLOCK), Image.Resampling.NEAREST)


def difference(seen: Image.Image, pattern: Image.Image) -> float:
    """Return the mean distance of the pixels, from 0 to 255."""
    if seen.size != pattern.size:
        return 255
    return max(ImageStat.Stat(ImageChops.difference(seen, pattern)).mean)


def await_window(desktop: Desktop, probe: Probe) -> Window:
    """Wait until the window manager has shown, placed and focused the probe."""
    for _ in attempts(_TIMEOUT_MS):
        desktop.require_alive()
        # The focus first: a list from before then may show the window where it hasn't been placed.
        if desktop.windows.active() == probe.id:
            for window in desktop.windows.stack():
                if window.id == probe.id:
                    return window
    raise _desktop_error(desktop, "the window manager didn't show and focus a window")


def check_input(desktop: Desktop, probe: Probe, window: Window) -> None:
    """Check that an injected click and key reach the probe."""
    desktop.input.move(window.bounds.centre)
    desktop.input.click("left")
    desktop.input.press([], "a", window)
    desktop.input.move(Point(0, 0))
    for _ in attempts(_TIMEOUT_MS):
        if not (lost := {"click", "key"} - probe.received()):
            return
    raise _desktop_error(
        desktop, f"an injected {' and '.join(sorted(lost))} never reached the window"
    )


def check_capture(desktop: Desktop, window: Window, pattern: Image.Image) -> None:
    """Check that a capture of the probe equals its pattern, pixel for pixel."""
    for _ in attempts(_TIMEOUT_MS):
        if difference(desktop.grab().image(window.bounds), pattern) == 0:
            return
    raise _desktop_error(desktop, "a capture doesn't show the pattern on the screen")


def _desktop_error(desktop: Desktop, cause: str) -> NotReadyError:
    return NotReadyError(cause, fix=backend_for(desktop.appearance).fix)


def check_guards(
    desktop: Desktop, probe: Window, pattern: Image.Image, journal: Path, log: Path
) -> None:
    """Check that the sentinel is quiet when it should be, and notices each kind of disturbance."""
    with closing(desktop.start_sentinel(journal, log)) as sentinel:
        sentinel.cover()
        on_screen = desktop.grab().image(probe.bounds)
        own = desktop.picture([probe], probe.bounds)
        for guard, fault in guard_faults(sentinel.read()).items():
            raise _desktop_error(desktop, f"{guard} fails with nothing done: {fault}")
        if difference(on_screen, pattern) == 0:
            raise _desktop_error(desktop, "the sentinel doesn't cover the window behind it")
        if not own or difference(own, pattern):
            raise _desktop_error(desktop, "the picture of a covered window doesn't show it")

        def nudge_pointer() -> None:
            start = desktop.grab().pointer
            desktop.input.move(Point(start.x ^ 1, start.y ^ 1))
            desktop.input.move(start)

        def steal_focus() -> None:
            desktop.windows.activate(probe)
            any(desktop.windows.active() == probe.id for _ in attempts(_TIMEOUT_MS))

        noticed = partial(_require_noticed, desktop, sentinel)
        leak: Oracle = "no_leaked_input"
        noticed("leaked key", lambda: desktop.input.press([], "a", probe), leak)
        noticed("leaked click", lambda: desktop.input.click("left"), leak)
        noticed("leaked wheel turn", lambda: desktop.input.wheel(0, 1), leak)
        if "cursor" in backend_for(desktop.appearance).guards:
            noticed("moved pointer", nudge_pointer, "cursor")
        noticed("stolen focus", steal_focus, "focus", "z_order")


def _require_noticed(
    desktop: Desktop, sentinel: Sentinel, what: str, disturb: Callable[[], None], *guards: Oracle
) -> None:
    sentinel.cover()
    disturb()
    noticed = disturbances(sentinel.read())
    for guard in guards:
        if guard not in noticed:
            raise _desktop_error(desktop, f"the oracle {guard} didn't notice a {what}")
