"""Records the state of the desktop and the apps when a cell fails."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime

from msgspec.structs import replace

from desklane.desktop.protocol import Desktop, Window
from desklane.driver.running_app import RunningApp
from desklane.driver.targeting import widget_at
from desklane.errors import DesklaneError, OutOfTimeError
from desklane.evidence.recording import Recording
from desklane.evidence.turn import desktop_png
from desklane.records import failure as parts
from desklane.records.failure import WIDGET_STATE, Failure, Pointer, WidgetFacts, WindowFacts
from desklane.records.jsonfiles import encode, write_json
from desklane.records.tree import Node, Point
from desklane.text import one_line, shorten

CAPTURE_SECONDS = 5
_MAX_INLINE_TREE = 256 * 2**10
_IF_ABSENT = {
    "active_window": "no window has the focus",
    "hovered_window": "the pointer is over no window",
    "focused_widget": "no widget has the focus",
    "hovered_widget": "the pointer is over no widget of the app",
}


class FailureSnapshot:
    """Gathers a failure's screenshot, windows, processes and widgets, each under `time_limit`."""

    def __init__(
        self,
        desktop: Desktop,
        apps: Sequence[RunningApp],
        recording: Recording,
        time_limit: Callable[[float], AbstractContextManager[None]],
    ) -> None:
        self._desktop, self._apps, self._recording = desktop, apps, recording
        self._time_limit, self._deadline = time_limit, time.monotonic() + CAPTURE_SECONDS
        self._failure = Failure()
        self._context = self._failure.failure_context
        self._hovered: Window | None = None

    def capture(self) -> Failure:
        """Gather all parts without raising. The tree comes last, as a frozen app holds it up."""
        with self._part(*parts.SCREEN):
            self._capture_screen()
        with self._part(*parts.VIDEO):
            self._context.video_frame, self._context.video_time_ms = self._recording.position()
        with self._part("processes"):
            self._context.processes = [facts for app in self._apps for facts in app.processes()]
        with self._part(*parts.WINDOWS):
            self._capture_windows()
        with self._part(*parts.WIDGETS):
            self._capture_widgets()
        for name, reason in _IF_ABSENT.items():
            if getattr(self._context, name) is None:
                self._failure.unavailable.setdefault(name, reason)
        return self._failure

    @contextmanager
    def _part(self, *names: str) -> Iterator[None]:
        try:
            with self._time_limit(max(self._deadline - time.monotonic(), 0.2)):
                yield
        except Exception as error:
            reason = error.cause if isinstance(error, DesklaneError) else repr(error)
            if isinstance(error, OutOfTimeError):
                reason = f"no answer came within the capture's {CAPTURE_SECONDS} s"
            self._failure.unavailable |= dict.fromkeys(names, shorten(one_line(reason), 400))

    def _capture_screen(self) -> None:
        png = desktop_png(self._desktop)
        stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z"
        path, name = self._recording.failure_file(f"screenshot-{stamp}.png")
        path.write_bytes(png)
        self._failure.screenshot_path, self._failure.screenshot_size_bytes = name, len(png)

    def _capture_windows(self) -> None:
        pointer, active = self._desktop.grab().pointer, self._desktop.windows.active()
        windows = [window for window in self._desktop.windows.stack() if not window.is_minimized]
        self._hovered = next((w for w in windows[::-1] if w.outer.contains(pointer)), None)
        context = self._context
        context.pointer = Pointer(x=pointer.x, y=pointer.y)
        context.visible_windows = [_window_facts(window) for window in windows]
        context.active_window = next((w for w in context.visible_windows if w.id == active), None)
        context.hovered_window = _window_facts(self._hovered) if self._hovered else None

    def _capture_widgets(self) -> None:
        if not self._apps:
            raise DesklaneError("no app was started")
        trees, errors = [], []
        for app in self._apps:
            try:
                trees.append(tree := app.last_tree())
            except DesklaneError as error:
                errors.append(error)
                continue
            self._find_widgets(app, tree)
        if not trees:
            raise errors[0]
        whole = replace(trees[0], children=[top for tree in trees for top in tree.children])
        path, name = self._recording.failure_file(WIDGET_STATE)
        write_json(path, whole)
        self._failure.widget_state_path = name
        if len(encode(whole)) <= _MAX_INLINE_TREE:
            self._failure.widget_state = whole
        else:
            self._failure.unavailable["widget_state"] = "it is too large for a result's line"

    def _find_widgets(self, app: RunningApp, tree: Node) -> None:
        context, windows = self._context, app.windows()
        if focused := [node for node in tree.walk() if "focused" in node.states]:
            context.focused_widget = context.focused_widget or _widget_facts(focused[-1])
        if context.pointer and self._hovered and self._hovered in windows:
            pointer = Point(context.pointer.x, context.pointer.y)
            context.hovered_widget = _widget_facts(widget_at(tree, self._hovered, windows, pointer))


def _window_facts(window: Window) -> WindowFacts:
    return WindowFacts(
        id=window.id,
        title=window.title,
        pid=window.pid,
        bounds=window.bounds,
        is_popup=window.is_popup,
    )


def _widget_facts(node: Node) -> WidgetFacts:
    return WidgetFacts(
        role=node.role,
        name=shorten(node.name, 2000),
        text=node.text and shorten(node.text, 2000),
        states=node.states,
        bounds=node.bounds,
    )
