"""Proof that the sentinel can fail a cell: each disturbance is made on purpose."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from PIL import Image

from desklane.desktop import backend_for
from desklane.desktop.protocol import DEADLINE, Desktop, Sentinel, Window
from desklane.driver.waiting import attempts
from desklane.errors import NotReadyError
from desklane.preflight.pattern import difference
from desklane.records.cells import Oracle
from desklane.records.sentinel import disturbances, guard_faults
from desklane.records.tree import Point


def desktop_fault(desktop: Desktop, cause: str) -> NotReadyError:
    return NotReadyError(cause, fix=backend_for(desktop.appearance).fix)


def check_guards(
    desktop: Desktop, probe: Window, pattern: Image.Image, journal: Path, log: Path
) -> None:
    """`probe` shows `pattern`, and stands for the app."""
    with closing(desktop.start_sentinel(journal, log)) as sentinel:
        sentinel.cover()
        on_screen = desktop.grab().image(probe.bounds)
        own = desktop.picture([probe], probe.bounds)
        for guard, fault in guard_faults(sentinel.read()).items():
            raise desktop_fault(desktop, f"{guard} fails with nothing done: {fault}")
        if difference(on_screen, pattern) == 0:
            raise desktop_fault(desktop, "the sentinel doesn't cover the window behind it")
        if not own or difference(own, pattern):
            raise desktop_fault(desktop, "the picture of a covered window doesn't show it")

        def nudge_pointer() -> None:
            start = desktop.grab().pointer
            desktop.input.move(Point(start.x ^ 1, start.y ^ 1))
            desktop.input.move(start)

        def steal_focus() -> None:
            desktop.windows.activate(probe)
            any(desktop.windows.active() == probe.id for _ in attempts(DEADLINE * 1000 / 2))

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
            raise desktop_fault(desktop, f"the oracle {guard} didn't notice a {what}")
