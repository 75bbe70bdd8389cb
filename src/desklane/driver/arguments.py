"""Checks the arguments of actions, and turns them into what the routes take."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from desklane.desktop.keys import parse_modifiers
from desklane.desktop.protocol import Button
from desklane.driver.routes import Click
from desklane.errors import ActionError
from desklane.records.tree import Point

__tracebackhide__ = True


def given(**arguments: object) -> dict[str, Any]:
    """Return the arguments that are set, which are those that a turn records."""
    return {name: value for name, value in arguments.items() if value}


def as_click(button: Button, count: int, modifiers: Sequence[str] | None, delay: float) -> Click:
    times = require_count("click_count", count)
    return Click(require_button(button), times, as_modifiers(modifiers), require_delay(delay))


def describe_click(click: Click) -> dict[str, Any]:
    """Return what a turn records of a click, beyond the name of its tool."""
    is_named = click.button == "left" or click.tool == "right_click"
    return given(
        button=not is_named and click.button,
        click_count=click.times > 2 and click.times,
        modifiers=list(click.modifiers or ()),
        delay=click.delay_ms,
    )


def as_modifiers(modifiers: Sequence[str] | None) -> tuple[str, ...] | None:
    if modifiers is None:
        return None
    if not (isinstance(modifiers, list | tuple) and all(isinstance(m, str) for m in modifiers)):
        raise ActionError(f'modifiers is a list of names, such as ["Shift"], not {modifiers!r}')
    return tuple(parse_modifiers(list(modifiers)))


def as_position(position: Mapping[str, float] | None) -> Point | None:
    match position:
        case None:
            return None
        case {"x": x, "y": y} if _is_number(x) and _is_number(y):
            return Point(int(x), int(y))
    raise ActionError(f'position is a point such as {{"x": 10, "y": 4}}, not {position!r}')


def require_button(button: Button) -> Button:
    if button not in get_args(Button):
        raise ActionError(f"button must be left, middle or right, not {button!r}")
    return button


def require_count(name: str, count: int) -> int:
    if not (type(count) is int and count > 0):
        raise ActionError(f"{name} is a whole number of 1 or more, not {count!r}")
    return count


def require_delay(delay: float) -> float:
    if not (_is_number(delay) and delay >= 0):
        raise ActionError(f"delay is a number of milliseconds, not {delay!r}")
    return delay


def require_notches(dx: int, dy: int) -> None:
    if not (isinstance(dx, int) and isinstance(dy, int) and (dx or dy)):
        raise ActionError("scrolling needs a whole number of wheel notches, such as dy=3")


def slider_number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ActionError(f'a slider takes a number, such as fill("7"), not {text!r}')
    return number


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
