"""Changes an app's windows, and ends and restarts the app."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from desklane.desktop.protocol import Window
from desklane.driver.actions import act_on_app
from desklane.driver.app_process import AppProcess
from desklane.driver.app_session import AppSession
from desklane.driver.readiness import wait_until_ready
from desklane.driver.running_app import RunningApp
from desklane.driver.waiting import ACTION_TIMEOUT_MS, attempts
from desklane.errors import ActionError
from desklane.records.tree import Rect

__tracebackhide__ = True

_DISTURBS = "it would change what is in front"
# How long a restart waits for an app whose window stays, and for one whose windows have gone.
_REFUSAL_SECONDS, _QUITTING_MS = 2, 10_000
_RESIZING_MS = 3000


class ExitStatus(int):
    """An app's exit status. Once the cell has compared it, it is no failure in itself."""

    process: AppProcess

    def _compare(self, name: str, other: object) -> Any:
        self.process.is_status_checked = True
        return getattr(int(self), name)(other)

    def __eq__(self, other: object) -> Any:
        return self._compare("__eq__", other)

    def __ne__(self, other: object) -> Any:
        return self._compare("__ne__", other)

    def __lt__(self, other: int) -> Any:
        return self._compare("__lt__", other)

    def __le__(self, other: int) -> Any:
        return self._compare("__le__", other)

    def __gt__(self, other: int) -> Any:
        return self._compare("__gt__", other)

    def __ge__(self, other: int) -> Any:
        return self._compare("__ge__", other)

    __hash__ = int.__hash__


def await_exit(app: RunningApp, timeout_ms: float) -> int:
    for _ in attempts(timeout_ms):
        if (number := app.process.final_status()) is not None:
            (status := ExitStatus(number)).process = app.process
            return status
    titles = ", ".join(f'"{window.title}"' for window in app.managed_windows())
    shows = f"the windows {titles}" if titles else "no window"
    raise ActionError(f'after {timeout_ms:g} ms, app "{app.name}" still runs, and shows {shows}')


def restart(session: AppSession) -> None:
    def send() -> None:
        session.desktop.input.release_all()
        _ask_to_quit(app := session.app)
        app.require_no_crash()
        app.start_again()
        session.pointer = session.last_aim = None
        wait_until_ready(app)

    act_on_app(session, "restart", send, "the new window would come to the front")


def _ask_to_quit(app: RunningApp) -> None:
    """Close the app's windows, so that it may save its state, and wait while it may be doing so."""
    windows = [w for w in (*app.by_age(), *app.minimized_windows()) if not w.is_popup]
    for window in windows:
        app.desktop.windows.close(window)
    began = time.monotonic()
    for _ in attempts(_QUITTING_MS if windows else 0):
        if app.process_tree.is_empty():
            return
        stays = app.managed_windows() or app.tray.icons() or app.process.final_status() is not None
        if stays and time.monotonic() - began > _REFUSAL_SECONDS:
            return


def close(session: AppSession) -> None:
    def send() -> None:
        windows = session.desktop.windows
        windows.close(session.require_main_window())
        windows.await_manager()

    act_on_app(session, "close_window", send, _DISTURBS)


def bring_to_front(session: AppSession) -> None:
    app = session.app

    def change() -> bool:
        if minimized := app.minimized_windows():
            app.bring_forward(minimized[0])
            return False
        managed = app.managed_windows()
        return bool(managed) and app.bring_forward(managed[-1])

    def failure() -> str:
        if app.windows() or app.minimized_windows():
            return "wouldn't come to the front"
        return "has no window to bring to the front; if it is in the tray, use app.tray"

    _change_window(session, "bring_to_front", change, failure)


def minimize(session: AppSession) -> None:
    app = session.app
    asked: list[Window] = []

    def change() -> bool:
        asked.extend(managed := app.managed_windows())
        for window in managed:
            app.desktop.windows.minimize(window)
        is_in_tray = bool(asked) and not app.has_quit
        return not managed and (is_in_tray or bool(app.minimized_windows()))

    _change_window(session, "minimize", change, lambda: "wouldn't be minimized")


def maximize(session: AppSession) -> None:
    def change() -> bool:
        if not (window := session.require_main_window()).is_maximized:
            session.desktop.windows.maximize(window)
        return window.is_maximized

    failure = partial(_kept_its_size, session, "wouldn't be maximized")
    _change_window(session, "maximize", change, failure, _RESIZING_MS)


def resize(session: AppSession, width: int, height: int) -> None:
    screen, scale = session.screen, session.desktop.appearance.scale

    def change() -> bool:
        window = session.require_main_window()
        inner, outer = window.bounds, window.outer
        if max(abs(inner.width - width), abs(inner.height - height)) < scale:
            return True
        # It moves only as far as it must to stay on the screen, with its frame.
        x = min(inner.x, screen.right - width - (outer.right - inner.right))
        y = min(inner.y, screen.bottom - height - (outer.bottom - inner.bottom))
        x, y = max(x, inner.x - outer.x), max(y, inner.y - outer.y)
        session.desktop.windows.place(window, Rect(x, y, width, height))
        return False

    failure = partial(_kept_its_size, session, f"wouldn't take the size {width}x{height}")
    _change_window(session, "resize", change, failure, _RESIZING_MS, width=width, height=height)


def _kept_its_size(session: AppSession, what: str) -> str:
    size = session.require_main_window().bounds
    return f"{what}: its window has {size.width}x{size.height} pixels, and may allow no other size"


def _change_window(
    session: AppSession,
    tool: str,
    change: Callable[[], bool],
    failure: Callable[[], str],
    timeout_ms: float = ACTION_TIMEOUT_MS,
    /,
    **arguments: int,
) -> None:
    """Call `change`, which asks the window manager for something, until it returns True."""

    def send() -> None:
        for _ in attempts(timeout_ms):
            session.app.require_no_crash()
            if change():
                return
        raise ActionError(f'app "{session.app.name}" {failure()}')

    act_on_app(session, tool, send, _DISTURBS, **arguments)
