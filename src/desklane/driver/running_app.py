"""A running app, with its windows and its tree."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil
from msgspec.structs import replace

from desklane.config.model import Project
from desklane.desktop.gaps import THOROUGH_LIMIT, USUAL_LIMIT, in_view
from desklane.desktop.protocol import Desktop, NotRespondingError, Window, window_of
from desklane.driver.app_process import AppProcess, PageProcesses
from desklane.driver.console import Console, errors_in
from desklane.driver.page import channels
from desklane.driver.page.pages import Pages
from desklane.driver.seen_choices import SeenChoices
from desklane.driver.splash import splash_kind
from desklane.driver.waiting import attempts
from desklane.errors import ActionError, AppError, NotReadyError, OutOfTimeError
from desklane.records.failure import ProcessFacts
from desklane.records.tree import Node, Point, Rect
from desklane.redaction import secret
from desklane.system.app_setup import electron
from desklane.system.app_setup.toolkits import tree_hint
from desklane.system.programs import missing_for_app, require_none_missing

# An app may be blank by design, so this wait ends without an error.
_FIRST_PAINT_TIMEOUT_MS = 3000
# How long a tree is cached. A change during its read that drew nothing must not stay unseen long.
_CACHE_SECONDS = 0.3
# A navigation may end one process of a page before the next one shows its page.
_NEW_PAGE_MS = 3000
# How long a window that may be a splash screen gets to make way for another.
_SPLASH_SECONDS = 3
_RESTART_MS = 10_000


class _Trees(NamedTuple):
    """One read of the app: the full tree, and the part of it that is in view."""

    full: Node
    in_view: Node


class RunningApp:
    """An app that has been started. With `by_page`, its tree is read from its pages, over CDP."""

    def __init__(
        self,
        project: Project,
        name: str,
        desktop: Desktop,
        log: Path,
        *,
        by_page: bool = False,
        captures: bool = False,
    ) -> None:
        self.project, self.name, self.desktop = project, name, desktop
        self._config = project.apps[name]
        self._pages_fix = channels.remedy_for(name, self._config)
        self._frozen: NotRespondingError | None = None
        self._exit_timeout = 2.0
        self._last_read: _Trees | None = None
        self._remembered: tuple[_Trees, object, float] | None = None
        self._has_lost_a_page = False
        self._awaited_restart_of = 0
        self.seen_choices = SeenChoices(desktop)
        self.is_read_as_page = by_page
        require_none_missing(missing_for_app(project, name, built=True))
        # A lane has done this with its builds, but plain pytest hasn't.
        electron.ensure_downloaded(project, name, log)
        # In the middle, the pointer would hover over whatever opens there.
        desktop.input.move(Point(desktop.size[0] - 1, desktop.size[1] - 1))
        self._new_process = partial(
            AppProcess, name=name, desktop=desktop, log=log, by_page=by_page
        )
        # The ids of the windows that were taken for splash screens.
        self._splashes: set[int] = set()
        self._start(debugs_pages=by_page or captures or project.vision.gate)

    def _start(self, *, debugs_pages: bool) -> None:
        self._process = process = self._new_process(self.project, debugs_pages=debugs_pages)
        self.home = process.home
        self._page_processes = PageProcesses(process.managed_process.pids)
        pages = Pages(process.channel, self._web_views) if process.channel else None
        self._pages = pages if self.is_read_as_page else None
        self.console = Console(process.output, pages, needs_pages=self._config.shows_pages)

    @property
    def pid(self) -> int:
        return self._process.pid

    def await_restart(self) -> None:
        """If the app's process has quit and left others running, wait for one to show a window."""
        for _ in attempts(0 if self._awaited_restart_of == self.pid else _RESTART_MS):
            if not self._process.has_quit() or self._process.managed_process.is_empty():
                return
            self._all_windows()
        self._awaited_restart_of = self.pid

    def wait_until_ready(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Wait until the app has a window in front and a tree, or raise AppError.

        `meanwhile` is called whenever the app has a window and is not ready.
        """
        if self.is_read_as_page and not self._pages:
            raise AppError(f'app "{self.name}" has no way to its pages', fix=self._pages_fix)
        missing, fix = "window", ""
        deadline = time.monotonic() + self._config.timeout
        first_seen: dict[int, float] = {}
        for _ in attempts(self._config.timeout * 1000, growth=1.05):
            self.desktop.require_alive()
            self._process.require_no_flood()
            if self.has_crashed or self._process.managed_process.is_empty():
                self._start_again(missing)
            if not (windows := self._by_age()):
                continue
            now = time.monotonic()
            for window in windows:
                first_seen.setdefault(window.id, now)
            missing, fix = self._what_is_missing(windows)
            try:
                tree = self._read_tree()
                age = now - max(first_seen[window.id] for window in windows)
                is_past = tree and self._is_past_splash(tree, windows, age, is_late=now > deadline)
                if is_past and (main := self.main_window()) and self.bring_forward(main):
                    self.desktop.windows.catch_up(main)
                    self._process.follow(main.pid or self.pid)
                    self._await_first_paint(main)
                    return
            except NotRespondingError:
                if self._frozen:
                    raise
                fix = ""  # It may only be busy starting.
            meanwhile()
        raise self._process.error(
            f"showed no {missing} in {self._config.timeout:g} s",
            fix or f"if it is only slow, raise apps.{self.name}.timeout",
        )

    def _what_is_missing(self, windows: list[Window]) -> tuple[str, str]:
        """Return what an app that has these windows still lacks, and the remedy."""
        if all(window.is_splash for window in windows):
            return "window but its splash screen", ""
        if self._pages:
            return "page", self._pages_fix
        no_tree = f"turn the app's accessibility on: {tree_hint(self._config.toolkit)}"
        return "tree", f"{no_tree}; one that is driven by pixel alone can have tree = false"

    def _is_past_splash(
        self, tree: Node, windows: list[Window], age: float, *, is_late: bool
    ) -> bool:
        """Return whether the tree has a window to work in. `age` is that of the newest window."""
        tops = {window_of(top, windows): top for top in tree.children}
        is_wayland = self.desktop.appearance.server == "wayland"
        kind_of = partial(splash_kind, has_tree=self._config.tree, is_wayland=is_wayland)
        kinds = {window: kind_of(window, tops.get(window)) for window in windows}
        self._splashes = {window.id for window, kind in kinds.items() if kind}
        listed = [kind for window, kind in kinds.items() if window in tops]
        has_waited = is_late or age > _SPLASH_SECONDS
        if None in listed:
            # A splash screen may linger over the window, or stay until a dialog is answered.
            return has_waited or not any(window.is_splash for window in windows)
        return ("possible" in listed and has_waited) or ("likely" in listed and is_late)

    def _start_again(self, missing: str) -> None:
        """Start an app again that has ended over something of ours that it can do without."""
        process, config = self._process, self._config
        is_the_pipe = bool(process.channel) and channels.PIPE_IS_CLOSED in process.output()
        if config.shows_pages and config.toolkit != config.known_toolkit and not is_the_pipe:
            # Its toolkit may be meant as a label, for a wrapper that takes no flags.
            self._config = replace(config, toolkit="unknown")
            self.project = replace(self.project, apps=self.project.apps | {self.name: self._config})
        elif self._pages or not is_the_pipe:
            ending = f"{process.managed_process.describe_exit()} before it showed a {missing}"
            raise process.error(ending, self._pages_fix if is_the_pipe else "")
        self.stop()
        self._start(debugs_pages=self.is_read_as_page)

    def _await_first_paint(self, window: Window) -> None:
        """Wait until the window isn't blank, as a browser's is at first."""
        for _ in attempts(_FIRST_PAINT_TIMEOUT_MS):
            picture = self.desktop.picture([window], window.bounds)
            if not picture or picture.getcolors(maxcolors=1) is None:
                return

    @property
    def has_crashed(self) -> bool:
        # Status 0 is no crash: the app may have quit, or a launcher have left it running.
        return bool(self._process.status()) or self._has_lost_a_page

    @property
    def has_quit(self) -> bool:
        return self._process.has_quit()

    def require_no_crash(self) -> None:
        self._process.require_no_crash()
        if self._has_lost_a_page:
            raise self._process.error("crashed: the process of its page died")

    def errors(self) -> list[str]:
        return errors_in(self._process.output())

    def hides_page_errors(self) -> bool:
        """Return whether the app has a web page whose errors don't reach its output."""
        return self._page_processes.hides_errors(self._process.output())

    def windows(self) -> list[Window]:
        """Return the app's windows that aren't minimized, from the bottom of the stack up."""
        return [window for window in self._all_windows() if not window.is_minimized]

    def managed_windows(self) -> list[Window]:
        """Return `windows()` without the popups, such as menus and tooltips."""
        return [window for window in self.windows() if not window.is_popup]

    def minimized_windows(self) -> list[Window]:
        return [window for window in self._all_windows() if window.is_minimized]

    def _all_windows(self) -> list[Window]:
        stack = self.desktop.windows.stack()
        windows = [window for window in stack if window.pid in self._process.managed_process]
        owners = [w.pid for w in windows if w.pid and not (w.is_popup or w.is_splash)]
        if owners and self.pid not in owners and self._process.has_quit():
            self._process.follow(owners[0])  # The app has restarted itself.
        return windows

    def main_window(self) -> Window | None:
        """Return the oldest of the app's windows that is neither minimized nor a splash screen."""
        return next(iter(self._by_age()), None)

    def _by_age(self) -> list[Window]:
        """Return the windows from the oldest on, but with the splash screens last."""
        by_id = {window.id: window for window in self.windows()}
        by_age = self.desktop.windows.oldest_first() if by_id else []
        windows = (by_id[id] for id in by_age if id in by_id)
        return sorted(windows, key=lambda window: window.id in self._splashes)

    def bring_forward(self, window: Window) -> bool:
        """Activate a window, and return whether it or a modal dialog of the app has the focus."""
        if self.desktop.windows.active() == window.id:
            return True
        self.desktop.windows.activate(window)
        return self.desktop.windows.active() in {own.id for own in self.windows()}

    def remember(self, tree: Node | None) -> None:
        """Cache a tree that was just read while the app's image was still. None clears it."""
        self._remembered = None
        with suppress(NotReadyError):
            trees = self._last_read
            if trees and trees.in_view is tree and (mark := self._sleep_mark()):
                self._remembered = (trees, mark, time.monotonic())

    def remembered_tree(self) -> Node | None:
        """Return the cached tree, if the app has provably slept since it was read."""
        if self._remembered:
            trees, mark, when = self._remembered
            if time.monotonic() - when < _CACHE_SECONDS and mark == self._sleep_mark():
                return trees.in_view
        self._remembered = None
        return None

    def _sleep_mark(self) -> object:
        has_own_tree = self._config.tree and not self._pages
        mark = has_own_tree and self.desktop.accessibility.idle_token(self._process.managed_process)
        return mark and (mark, self._all_windows())

    def tree(self) -> Node:
        """Return the widgets that are in view."""
        return self.view_of(self.full_tree())

    def view_of(self, full_tree: Node) -> Node:
        """Return the part of a full tree that is in view."""
        if not (self._last_read and self._last_read.full is full_tree):
            self._last_read = _Trees(full_tree, in_view(full_tree))
        return self._last_read.in_view

    def full_tree(self, *, is_thorough: bool = False) -> Node:
        """Return the tree with what is scrolled away, and with gaps for what wasn't read."""
        if not is_thorough and self.remembered_tree() and self._remembered:
            self._last_read = self._remembered[0]
            return self._last_read.full
        for _ in attempts(_NEW_PAGE_MS):
            with self.responding():
                tree = self._read_tree(THOROUGH_LIMIT if is_thorough else USUAL_LIMIT)
            if self._has_lost_a_page or not (tree and self._page_processes.has_lost_a_page(tree)):
                break
        else:
            self._has_lost_a_page = True
        if not tree or self._has_lost_a_page:
            # An app leaves the bus a moment before its status is known.
            self._process.managed_process.is_empty(0 if tree else self._exit_timeout)
            self._exit_timeout = 0
            self.require_no_crash()
        for node in tree.walk() if tree else ():
            # Most toolkits give dots for a password, but not all.
            if "password" in node.states and len(set(node.text or "")) > 1:
                secret(node.text or "")
        return tree or self.empty_tree("the app shows no tree")

    def last_tree(self) -> Node:
        """Return the tree for a failure's report, without waiting for an app that is stopped."""
        self.require_no_crash()
        if any((p.pid, p.state) == (self.pid, psutil.STATUS_STOPPED) for p in self.processes()):
            self._note_frozen(": its process is stopped")
        try:
            return self.tree()
        except OutOfTimeError:
            self._note_frozen("")
            raise

    def processes(self) -> list[ProcessFacts]:
        return self._process.facts()

    def _read_tree(self, limit: int = USUAL_LIMIT) -> Node | None:
        if self._pages:
            return self._pages.tree(self.name, self.windows(), limit > USUAL_LIMIT)
        if not self._config.tree:
            return self._bare_windows()
        windows = self._all_windows()
        if tree := self.desktop.accessibility.tree(self._process.managed_process, windows, limit):
            _add_unlisted_tooltips(self.desktop, tree, windows)
            self.seen_choices.add_to(tree, windows)
        return tree

    def _web_views(self) -> list[Rect]:
        """Return where a Qt app shows pages. Unlike a browser, it may put them anywhere."""
        if not (self._config.known_toolkit or "").startswith("qt"):
            return []
        tree = self.desktop.accessibility.tree(self._process.managed_process, self._all_windows())
        nodes = tree.walk() if tree else ()
        return [node.bounds for node in nodes if node.role == "document" and node.bounds]

    def _bare_windows(self) -> Node | None:
        if not (windows := self._all_windows()):
            return None
        tree = self.empty_tree("the app has tree = false, so these are only its windows")
        tree.children = [
            Node(role="window", name=window.title, bounds=window.bounds, children=[])
            for window in windows
            if not window.is_minimized
        ]
        return tree

    def require_tree(self) -> None:
        """Raise ActionError for an app with no tree, in which every widget would seem absent."""
        if not (self._pages or self._config.tree):
            raise ActionError(
                f'app "{self.name}" has tree = false, so no locator can find anything in it',
                fix="use app.mouse, app.press(), app.type() and app.screenshot()",
            )

    def has_moved(self, node: Node) -> bool:
        with self.responding():
            return (self._pages or self.desktop.accessibility).has_moved(node)

    def search(self, gap: Node, text: str) -> None:
        """Look in a searchable gap for rows with a text, which later trees then include."""
        self._remembered = None
        with self.responding():
            (self._pages or self.desktop.accessibility).search(gap, text)

    def scroll_to(self, node: Node) -> bool:
        """Ask the toolkit or the page to scroll to a widget. Returns False if it can't."""
        with self.responding():
            return (self._pages or self.desktop.accessibility).scroll_to(node)

    def ref_at(self, document: Node, point: Point) -> str | None:
        with self.responding():
            return (self._pages or self.desktop.accessibility).ref_at(document, point)

    def require_pages(self) -> Pages:
        if not self._pages:
            raise ActionError(
                "a CSS selector needs a page", fix='add targeting="page" to the cell\'s mark'
            )
        return self._pages

    def empty_tree(self, why: str) -> Node:
        return Node(role="application", name=self.name, note=why, children=[])

    def catch_up(self) -> None:
        """Return once the app has read all the input sent so far."""
        with self.responding():
            if managed := self.managed_windows():
                self.desktop.windows.catch_up(managed[-1])

    @contextmanager
    def responding(self) -> Iterator[None]:
        """Turn a call's timeout into an error that has the app's name and its stderr."""
        if self._frozen:
            raise self._frozen
        try:
            yield
        except NotRespondingError as error:
            self.require_no_crash()
            raise self._note_frozen(f": {error.cause}") from None

    def _note_frozen(self, why: str) -> NotRespondingError:
        """Remember the first such error, so that later calls don't sit out the deadline again."""
        error = self._process.error(f"is not responding{why}")
        self._frozen = self._frozen or NotRespondingError(error.cause, **error.details)
        return self._frozen

    def stop(self) -> None:
        try:
            self.console.close()
        finally:
            self._process.stop()


def _add_unlisted_tooltips(desktop: Desktop, tree: Node, windows: list[Window]) -> None:
    """Add the tooltips that GTK 3 shows but doesn't list, with the hovered widget's description."""
    for window in windows:
        if window.is_tooltip and not _is_listed(window, tree, windows):
            pointer = desktop.grab().pointer
            under = [n for n in in_view(tree).walk() if n.bounds and n.bounds.contains(pointer)]
            text = next(filter(None, map(desktop.accessibility.description, under[::-1])), "")
            ref = f"#tooltip-{window.id}"
            tooltip = Node(role="tooltip", name=text, bounds=window.bounds, ref=ref, children=[])
            tree.children.append(tooltip)


def _is_listed(window: Window, tree: Node, windows: list[Window]) -> bool:
    popups = (node for node in tree.walk() if node.role == "tooltip" or "popup" in node.states)
    return any(window_of(top, windows) == window for top in tree.children) or any(
        node.bounds and window.bounds.contains(node.bounds.centre) for node in popups
    )
