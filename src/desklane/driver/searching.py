"""Searches an app's tree until a deadline, and reads further when the answer depends on it."""

import time
from collections.abc import Callable, Iterator

from desklane.desktop.gaps import READABLE, WINDOW_ROLES, new_gap
from desklane.driver.app_session import AppSession
from desklane.driver.blind_spots import with_blind_spots
from desklane.driver.query import Query, SearchResult, explain_unknown, gaps_in_text
from desklane.driver.running_app import RunningApp
from desklane.driver.waiting import attempts
from desklane.records.tree import Node

# Most waits are for something that is about to come into view, which the usual read shows.
_SECONDS_BEFORE_A_THOROUGH_READ = 0.3
_NARROW_IT = (
    "narrow the locator by role or by nesting, so that it leaves that part out, "
    "or check what the app stores"
)
# Picks the unknowns of a result that must be cleared up before there is an answer.
OpenUnknowns = Callable[[SearchResult], list[Node]]


def unless_found(found: SearchResult) -> list[Node]:
    """Return the unknowns that matter to a search for one widget."""
    return [] if found.nodes else found.unknowns


def unknowns_in_text(found: SearchResult) -> list[Node]:
    """Return the unknowns that matter to a search for one widget and all of its text."""
    return gaps_in_text(found.nodes[0]) if len(found.nodes) == 1 else unless_found(found)


def searches(
    app: RunningApp, query: Query, timeout_ms: float, open_unknowns: OpenUnknowns = unless_found
) -> Iterator[SearchResult]:
    """Yield what the query finds, until the time is up.

    A thorough read of a big tree takes seconds, so such reads get a third of the time at most.
    """
    app.require_tree()
    deadline = time.monotonic() + timeout_ms / 1000
    due = time.monotonic() + _SECONDS_BEFORE_A_THOROUGH_READ
    for _ in attempts(timeout_ms):
        found = query.search(app.full_tree())
        is_due = (began := time.monotonic()) >= min(due, deadline)
        if is_due and any(READABLE in unknown.states for unknown in open_unknowns(found)):
            found = query.search(app.full_tree(is_thorough=True))
            due = began + 3 * (time.monotonic() - began)
        yield found


def cell_searches(
    session: AppSession, query: Query, timeout_ms: float, open_unknowns: OpenUnknowns = unless_found
) -> Iterator[SearchResult]:
    """Search as `searches` does, and note each read, so that a check after it earns oracles."""
    for found in searches(session.app, query, timeout_ms, open_unknowns):
        session.action_log.note_read("ax_state")
        if session.case.targeting == "page":
            session.action_log.note_read("protocol")
        yield found


def search_with_pixels(app: RunningApp, query: Query, tree: Node) -> SearchResult:
    """Search once more, with a gap for all text on the screen that the tree lacks."""
    found = query.search(with_blind_spots(app, tree))
    # Asked last, since a tree that was read while the app's window went may lack anything.
    has_window = bool(app.managed_windows())
    if query.role in WINDOW_ROLES or (has_window and tree.children):
        return found
    if app.minimized_windows():
        state = "is minimized"
    else:
        state = "shows no tree" if has_window else "has quit or shows no window"
    return found._replace(unknowns=[new_gap("window", f'anything, as app "{app.name}" {state}')])


def explain_unknowns(unknowns: list[Node]) -> str:
    """Return why a check can't be made, and the way out."""
    reason = explain_unknown(unknowns[0])
    if unknowns[0].states[:1] == ["window"]:
        return f'{reason}; to check that a window has gone, use get_by_role("window")'
    return f"{reason}; {_NARROW_IT}"
