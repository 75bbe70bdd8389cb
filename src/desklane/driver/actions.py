"""Carries out an action: finds its target, chooses its route, and sends it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from desklane.desktop import backend_for
from desklane.desktop.keys import parse_chord
from desklane.desktop.protocol import Button, NoRouteError, Send
from desklane.driver import query
from desklane.driver.action_log import RefusalError
from desklane.driver.app_session import AppSession
from desklane.driver.query import find_again
from desklane.driver.routes import Route
from desklane.driver.routes.page import PageRoute
from desklane.driver.routes.pointer import PointerRoute
from desklane.driver.routes.widgets import ActionRoute, PostedKeysRoute, ValueRoute
from desklane.driver.targeting import Target, await_keyboard
from desklane.driver.waiting import ACTION_TIMEOUT_MS, attempts
from desklane.errors import ActionError
from desklane.evidence.turn import Turn
from desklane.records.rules import PAGE_ROUTE, READ_ONLY_ROUTES
from desklane.records.tree import Node
from desklane.redaction import secret

__tracebackhide__ = True

# Prepares an action on a route. It returns None if there is nothing to do, as for a checked box.
Plan = Callable[[Route, Target], Send | None]


def click_tool(button: Button, count: int) -> str:
    """Return the name under which a click is recorded in its turn."""
    return "double_click" if count == 2 else "right_click" if button == "right" else "click"


def perform(
    session: AppSession,
    tool: str,
    arguments: dict[str, Any],
    aim: Callable[[], Target],
    plan: Plan,
    timeout_ms: float = ACTION_TIMEOUT_MS,
) -> None:
    """Carry out one action as a turn. `aim` waits for its target, and `plan` prepares its input."""
    with session.turn(tool, **arguments) as turn:
        # Before the target is looked for, since an elevated app shows no widgets either.
        if elevation_refusal := _check_elevation(session, tool):
            _refuse(session, turn, elevation_refusal)
            return
        target = aim()
        fields = target.typed_into() if {"text", "key"} & arguments.keys() else []
        _mask_if_password(fields, turn, arguments)
        # An empty field shows only afterwards that it hides its text.
        turn.before_end = partial(_mask_if_hidden, fields, arguments)
        try:
            route, send = _choose(session, tool, target, plan, timeout_ms)
        except RefusalError as refusal:
            _refuse(session, turn, refusal, target)
            return
        session.begin(turn, target.tree, target.point, route.name if send else None)
        if send and not session.action_log.is_withholding:
            session.last_aim = target.point
            send()


def press_at_focus(session: AppSession, key: str) -> None:
    """Press a key or a chord at whichever of the app's widgets has the focus."""
    modifiers, last = parse_chord(query.require_str(key))
    tool = "hotkey" if modifiers else "press_key"
    aim = partial(await_keyboard, session)
    perform(session, tool, {"key": key}, aim, lambda route, at: route.press(at, modifiers, last))


def _mask_if_password(fields: list[Node], turn: Turn, arguments: dict[str, Any]) -> None:
    if any(map(query.is_password_field, fields)):
        # Dots that were typed as such hide nothing.
        if (text := arguments.get("text", "")).strip(query.DOTS):
            secret(text)
        turn.hide("key")


def _mask_if_hidden(fields: list[Node], arguments: dict[str, Any], turn: Turn, tree: Node) -> None:
    now = [found for field in fields if (found := find_again(field, tree))]
    _mask_if_password(now, turn, arguments)


def _check_elevation(session: AppSession, tool: str) -> RefusalError | None:
    """Refuse input to an elevated app, unless it goes to a page, whose port stays open."""
    if session.case.targeting == "page" or not any(w.is_elevated for w in session.app.windows()):
        return None
    why = f'app "{session.app.name}" is elevated and desklane is not, so its input would be dropped'
    if not session.is_background:
        raise ActionError(why, fix="run both as an administrator, or neither")
    return RefusalError("background_uipi_blocked", tool, why)


def change_window(session: AppSession, tool: str, change: Callable[[], bool], failure: str) -> None:
    """Call `change`, which asks the window manager for something, until it returns True."""
    with session.turn(tool) as turn:
        if session.is_background:
            why = "it would change what is in front"
            _refuse(session, turn, RefusalError("background_unavailable", tool, why))
            return
        session.begin(turn, session.app.tree())
        if session.action_log.is_withholding:
            return
        for _ in attempts(ACTION_TIMEOUT_MS):
            session.app.require_no_crash()
            if change():
                return
        raise ActionError(f'app "{session.app.name}" {failure}')


def _refuse(
    session: AppSession, turn: Turn, refusal: RefusalError, target: Target | None = None
) -> None:
    turn.refuse(refusal.code, refusal.cause)
    session.begin(turn, target.tree if target else session.app.tree(), target and target.point)
    session.action_log.refusals.append(refusal)
    # A cell that expects it goes on, and may check that nothing has changed.
    if refusal.code not in (session.case.expected_behavior.allowed_codes or []):
        raise refusal


def _choose(
    session: AppSession, tool: str, target: Target, plan: Plan, timeout_ms: float
) -> tuple[Route, Send | None]:
    if target.obstacle:
        raise RefusalError("background_occluded", tool, target.obstacle)
    reasons = []
    for route in _routes(session, timeout_ms):
        try:
            return route, plan(route, target)
        except NoRouteError as no_route:
            reasons.append(no_route.cause)
    declared = session.case.driver_route
    why = "; ".join(filter(None, reasons))
    if not session.is_background:
        fix = "" if declared == "composite" else "leave driver_route out of the cell's mark"
        raise ActionError(
            f"the route {declared} can't {tool} here: {why or 'it has no way'}", fix=fix
        )
    if not why:
        is_free = declared == "composite"
        why = "that takes the real pointer or keyboard" if is_free else f"{declared} has no way"
    raise RefusalError("background_unavailable", tool, why)


def _routes(session: AppSession, timeout_ms: float) -> list[Route]:
    """Return the routes to try, the best first. The background never has the real pointer."""
    if session.case.targeting == "page":
        return [PageRoute(PAGE_ROUTE, session, timeout_ms)]
    names, declared = backend_for(session.desktop.appearance).routes, session.case.driver_route
    kinds: dict[str, type[Route]] = {
        **({} if session.is_background else {names.input: PointerRoute}),
        names.action: ActionRoute,
        names.value: ValueRoute,
        **({names.posted_keys: PostedKeysRoute} if names.posted_keys else {}),
    }
    # A cell that acts on a read-only route fails for that at its end.
    is_free = declared in ("composite", *READ_ONLY_ROUTES)
    return [
        kind(name, session, timeout_ms)
        for name, kind in kinds.items()
        if is_free or name == declared
    ]
