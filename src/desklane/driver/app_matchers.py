"""The matchers of `expect(app)`, and the one that locators have too."""

import re
from collections.abc import Sequence

from desklane.driver import query
from desklane.driver.action_log import ActionLog
from desklane.driver.app import App
from desklane.driver.app_session import STILL_AFTER_ACTION
from desklane.driver.checks import ExpectationError
from desklane.driver.locator import Locator
from desklane.driver.other_names import NamesOurs
from desklane.driver.query import TextPattern
from desklane.driver.waiting import EXPECT_TIMEOUT_MS, attempts
from desklane.errors import ActionError

__tracebackhide__ = True

_PAGE_ERRORS_HIDDEN = (
    "none in its output, but the errors of its web pages may not go there. For Chromium, set the "
    "app's toolkit. For WebKitGTK, turn on enable-write-console-messages-to-stdout in the app, and "
    "pass output_only=True"
)


class PictureExpectation(NamesOurs):
    """The matcher that `expect(app)` and `expect(locator)` share."""

    def __init__(self, subject: App | Locator) -> None:
        self._subject = subject

    def to_have_screenshot(
        self,
        name: str,
        *,
        mask: Sequence[Locator] = (),
        threshold: float = 0.1,
        max_diff_pixels: int = 0,
        max_diff_pixel_ratio: float = 0,
        expectation: str = "",
        timeout: float = EXPECT_TIMEOUT_MS,
    ) -> None:
        """Check that the pixels match a baseline image, which `--update-baselines` writes.

        Args:
            name: The baseline's name. Its file is `baselines/DISPLAY/APP/NAME-THEME.png`.
            mask: Locators whose matches are painted over before the comparison.
            threshold: A pixel differs if a channel is off by more than this share of its range.
            max_diff_pixels: How many pixels may differ.
            max_diff_pixel_ratio: Which share of the pixels may differ. The larger limit counts.
            expectation: What the screen should show, in words, for the judge of a new baseline.
            timeout: How long to keep trying, in milliseconds. The default is 5,000.

        Example:
            `expect(app).to_have_screenshot("keypad", mask=[app.get_by_role("textbox")])`
        """
        from desklane.driver.baselines import Baseline, Tolerance

        tolerance = Tolerance(threshold, max_diff_pixels, max_diff_pixel_ratio)
        baseline = Baseline(self._subject, name, mask, tolerance)
        if found := baseline.mismatch(timeout, expectation):
            raise ExpectationError(f"expect({self._subject})", timeout, baseline.shown, found)
        ActionLog.note_check()


class AppExpectation(PictureExpectation):
    """The matchers of `expect(app)`. Each raises `ExpectationError` if it doesn't hold."""

    def to_have_no_errors(
        self, *, ignore: TextPattern | Sequence[TextPattern] = (), output_only: bool = False
    ) -> None:
        """Check that the app has printed no uncaught exception or other error since it started.

        Args:
            ignore: Pieces of text or compiled patterns. An error that holds one doesn't count.
            output_only: Whether the app's output is enough. Otherwise the check also fails for an
                app with web pages whose errors don't reach its output.

        Example:
            `expect(app).to_have_no_errors(ignore=["dconf-CRITICAL"])`
        """
        session = self._subject._session
        ignored = [ignore] if isinstance(ignore, str | re.Pattern) else list(ignore)
        for piece in ignored:
            query.require_text(piece)
            if query.matches(piece, "", exact=False):
                raise ActionError(f"ignore={piece!r} would ignore every error")
        session.wait_until_still(STILL_AFTER_ACTION)
        session.app.require_no_crash()
        errors = [
            error
            for error in session.app.errors()
            if not any(query.matches(piece, error, exact=False) for piece in ignored)
        ]
        if not (errors or output_only) and session.app.hides_page_errors():
            errors = [_PAGE_ERRORS_HIDDEN]
        if errors:
            raise ExpectationError(f"expect({self._subject})", 0, "no errors", "\n".join(errors))
        ActionLog.note_check()

    def to_have_title(self, title: TextPattern, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check the title of the app's main window.

        Args:
            title: The exact title, or a compiled pattern to search for in it.
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app).to_have_title("todo.txt - Editor")`
        """
        self._check_title(title, timeout, wanted=True)

    def not_to_have_title(self, title: TextPattern, *, timeout: float = EXPECT_TIMEOUT_MS) -> None:
        """Check that the app has a main window, and that its title is another.

        Args:
            title: The exact title, or a compiled pattern to search for in it.
            timeout: How long to keep trying, in milliseconds.

        Example:
            `expect(app).not_to_have_title("Untitled")`
        """
        self._check_title(title, timeout, wanted=False)

    def _check_title(self, title: TextPattern, timeout: float, *, wanted: bool) -> None:
        query.require_text(title)
        app = self._subject._session.app
        for _ in attempts(timeout):
            app.require_no_crash()
            window = app.main_window() or next(iter(app.minimized_windows()), None)
            if window and query.matches(title, window.title, exact=True) == wanted:
                ActionLog.note_check()
                return
        expected = f"{'' if wanted else 'not '}the title {title!r}"
        found = repr(window.title) if window else "no window"
        raise ExpectationError(f"expect({self._subject})", timeout, expected, found)
