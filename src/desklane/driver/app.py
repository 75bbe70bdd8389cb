"""The `app` fixture that a cell is given."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from desklane.config.launch import as_variables, as_words, with_home
from desklane.config.secret_variables import learn_from
from desklane.driver import lifecycle
from desklane.driver.actions import act_on_app
from desklane.driver.app_home import run_program
from desklane.driver.app_session import AppSession
from desklane.driver.arguments import require_count
from desklane.driver.devices import Clipboard, Keyboard, Mouse
from desklane.driver.locator import Finder, Locator
from desklane.driver.page.dialogs import Dialog, Dialogs
from desklane.driver.query import Query, QueryStep
from desklane.driver.waiting import ACTION_TIMEOUT_MS
from desklane.errors import ActionError
from desklane.records.cells import Notification

__tracebackhide__ = True

_RUN_TIMEOUT_MS = 30_000


class App(Finder):
    """The app under test, freshly started on a private desktop with a home folder of its own.

    A cell gets it from the `app` fixture, or by its name from the `apps` fixture.

    Attributes:
        mouse: The pointer, for input by pixel.
        keyboard: The keyboard, which can also hold keys down.
        clipboard: The desktop's clipboard.
    """

    def __init__(self, session: AppSession) -> None:
        super().__init__(session, Query())
        self.mouse = Mouse(session)
        self.keyboard = Keyboard(session)
        self.clipboard = Clipboard(session)

    def __repr__(self) -> str:
        return f"<app {self._session.app.name}>"

    @property
    def pid(self) -> int:
        """The id of the process that owns the app's main window, even after the app restarts."""
        self._session.app.await_restart()
        return self._session.app.pid

    @property
    def home(self) -> Path:
        """The app's `HOME`, which holds its XDG folders and is removed when the cell ends."""
        return self._session.app.home

    @property
    def notifications(self) -> list[Notification]:
        """The desktop notifications that the app has sent so far, the oldest first."""
        self._session.desktop.services.require("list of notifications")
        self._session.app.catch_up()
        return self._session.app.notifications()

    @property
    def tray(self) -> Locator:
        """A locator for the app's tray icon. The items of its menu are inside it."""
        self._session.desktop.services.require("tray")
        step = QueryStep("tray", lambda roots: roots[0].children, "button")
        return Locator(self._session, Query((step,), self._session.app.tray_tree))

    def press(self, key: str, *, delay: float = 0) -> None:
        """Press a key or a chord, wherever the focus is.

        Args:
            key: A character, a key such as `Enter` or `ArrowDown`, or a chord such as `Control+S`.
            delay: How long the key stays down, in milliseconds. It is never less than two frames.

        Example:
            `app.press("Control+S")`
        """
        self.keyboard.press(key, delay=delay)

    def type(self, text: str) -> None:
        """Type a text key by key, wherever the focus is.

        Args:
            text: The text to type.

        Example:
            `app.type("77*6=")`
        """
        self.keyboard.type(text)

    def bring_to_front(self) -> None:
        """Restore the app's minimized windows, and raise and focus the uppermost one.

        Example:
            `app.bring_to_front()`
        """
        lifecycle.bring_to_front(self._session)

    def minimize(self) -> None:
        """Minimize all of the app's windows. Locators find nothing in a minimized window.

        An app may close its windows instead, and keep running in the tray.

        Example:
            `app.minimize()`
        """
        lifecycle.minimize(self._session)

    def maximize(self) -> None:
        """Make the main window fill the screen, and wait until it does.

        Example:
            `app.maximize()`
        """
        lifecycle.maximize(self._session)

    def resize(self, width: int, height: int) -> None:
        """Give the main window a size, not counting the desktop's frame, and wait until it has it.

        Args:
            width: The width, in the pixels of `app.mouse`.
            height: The height.

        Raises:
            ActionError: The app allows no such size.

        Example:
            `app.resize(640, 480)`
        """
        size = require_count("width", width), require_count("height", height)
        lifecycle.resize(self._session, *size)

    def close(self) -> None:
        """Ask the main window to close, as its close button does. The app may refuse.

        Example:
            `app.close()`
        """
        lifecycle.close(self._session)

    def wait_for_exit(self, *, timeout: float = ACTION_TIMEOUT_MS) -> int:
        """Wait until the app has ended, and return its exit status.

        A status other than 0 fails the cell unless the cell compares it. A crash always does.

        Args:
            timeout: How long to wait, in milliseconds.

        Returns:
            The status, or the negative number of the signal that ended the app.

        Raises:
            ActionError: The app is still running.

        Example:
            `assert app.wait_for_exit() == 0`
        """
        return lifecycle.await_exit(self._session.app, timeout)

    def restart(self) -> None:
        """End the app if it still runs, and start it again with the same home and arguments.

        It first asks the windows to close, so that the app can save its state. An app that stays,
        as to ask about unsaved work, is then ended. Locators go on to work in the new one.

        Example:
            `app.restart()`
        """
        lifecycle.restart(self._session)

    def run(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        env: Mapping[str, str | os.PathLike[str]] | None = None,
        timeout: float = _RUN_TIMEOUT_MS,
    ) -> subprocess.CompletedProcess[str]:
        """Run a program to its end, with the app's desktop, home, variables and working folder.

        Args:
            command: The program and its arguments. `{home}` stands for the app's home.
            env: More variables.
            timeout: How long it may take, in milliseconds. The default is 30,000.

        Returns:
            Its `returncode`, and its `stdout` and `stderr` as text.

        Raises:
            ActionError: There is no such program, or it didn't end in time.

        Example:
            `assert app.run(["editor", "{home}/todo.txt"]).returncode == 0`
        """
        app = self._session.app
        given = [command] if isinstance(command, str | os.PathLike) else command
        if not (words := [with_home(word, app.home) for word in as_words("command", given)]):
            raise ActionError("the command is empty")
        variables = {k: with_home(v, app.home) for k, v in as_variables(env or {}).items()}
        learn_from(variables, app.project)
        done = subprocess.CompletedProcess(words, 1, "", "desklane didn't run it")

        def send() -> None:
            nonlocal done
            folder, whole_env = app.project.folder_of(app.name), app.process.env | variables
            done, pid = run_program(words, whole_env, folder, timeout, app.cleanup)
            app.former_pids.add(pid)

        act_on_app(self._session, "run", send, command=words)
        return done

    def on(self, event: Literal["dialog"], handler: Callable[[Dialog], object]) -> None:
        """Answer each `alert`, `confirm` and `prompt` of a page. The cell needs `targeting="page"`.

        A dialog that no handler answers is dismissed. Each shows in its turn.

        Args:
            event: `"dialog"`.
            handler: A function that gets the `Dialog`. An error in it fails the cell.

        Example:
            `app.on("dialog", lambda dialog: dialog.accept())`
        """
        self._dialogs(event, handler).handlers.append((handler, False))

    def once(self, event: Literal["dialog"], handler: Callable[[Dialog], object]) -> None:
        """Answer the next dialog of a page, as `on` does.

        Args:
            event: `"dialog"`.
            handler: A function that gets the `Dialog`.

        Example:
            `app.once("dialog", lambda dialog: dialog.dismiss())`
        """
        self._dialogs(event, handler).handlers.append((handler, True))

    def _dialogs(self, event: str, handler: object) -> Dialogs:
        if event != "dialog":
            raise ActionError(f'there is no event {event!r}; the only one is "dialog"')
        if not callable(handler):
            raise TypeError(f"expected a function, not {handler!r}")
        self._session.app.require_pages("a handler of dialogs")
        return self._session.app.dialogs

    def screenshot(
        self, *, path: str | Path | None = None, scope: Literal["window", "desktop"] | None = None
    ) -> bytes:
        """Return a PNG of the app's main window, covered or not, or of the whole desktop.

        Args:
            path: A file to save the image to as well.
            scope: `"window"` or `"desktop"`. By default, it is the scope in the cell's mark.

        Example:
            `png = app.screenshot(scope="desktop")`
        """
        if scope not in (None, "window", "desktop"):
            raise ActionError(f"scope must be window or desktop, not {scope!r}")
        is_desktop = (scope or self._session.scope) == "desktop"
        return self._screenshot(None if is_desktop else self._session.area_of("window"), path)

    def capture(self, surface: str, *, expectation: str = "", theme: str | None = None) -> Path:
        """Save the screen for the vision gate once it is still, and return the image's path.

        A capture is not a check, so the cell still needs one.

        Args:
            surface: A name for this screen. A lane can capture each surface once in each theme.
            expectation: What the screen should show, in words, for the judge.
            theme: The theme that the screen should have, by default the cell's. It switches
                nothing.

        Example:
            `app.capture("result", expectation='The display shows "462"')`
        """
        from desklane.driver.capturing import capture

        return capture(self._session, surface, expectation, theme)
