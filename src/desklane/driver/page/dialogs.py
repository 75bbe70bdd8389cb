"""A page's alerts, confirms and prompts, and the handlers that answer them."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from desklane.records.recording import PageDialog
from desklane.text import shorten

if TYPE_CHECKING:
    from playwright import async_api

_MAX_MESSAGE, _MAX_KEPT = 2000, 100


class Dialog:
    """A dialog of a web page, as a handler of `app.on("dialog", handler)` gets it.

    The page waits until the handler returns, so a handler must not act on the app or read it.

    Attributes:
        type: `"alert"`, `"confirm"`, `"prompt"` or `"beforeunload"`.
        message: Its text.
        default_value: The text that a prompt offers.
    """

    def __init__(self, kind: str, message: str, default_value: str) -> None:
        self.type, self.message, self.default_value = kind, message, default_value
        self._is_accepted: bool | None = None
        self._text = default_value

    def accept(self, prompt_text: str | None = None) -> None:
        """Answer with OK.

        Args:
            prompt_text: The text to enter in a prompt, in place of the one that it offers.

        Example:
            `app.on("dialog", lambda dialog: dialog.accept())`
        """
        self._is_accepted = True
        self._text = self.default_value if prompt_text is None else str(prompt_text)

    def dismiss(self) -> None:
        """Answer with Cancel.

        Example:
            `app.on("dialog", lambda dialog: dialog.dismiss())`
        """
        self._is_accepted = False


Handler = Callable[[Dialog], object]


class Dialogs:
    """Answers one app's dialogs on the client's thread, and keeps them for the turns."""

    def __init__(self) -> None:
        # Each with whether it serves only once.
        self.handlers: list[tuple[Handler, bool]] = []
        self._seen: deque[PageDialog] = deque(maxlen=_MAX_KEPT)
        self._errors: deque[BaseException] = deque()

    async def answer(self, opened: "async_api.Dialog") -> None:
        from playwright.async_api import Error

        dialog = Dialog(opened.type, opened.message, opened.default_value)
        handlers, self.handlers = self.handlers, [h for h in self.handlers if not h[1]]
        for handler, _ in handlers:
            try:
                handler(dialog)
            except BaseException as error:  # That of pytest.fail() is no Exception.
                self._errors.append(error)
        choice = dialog._is_accepted
        # A page that asks whether to stay would otherwise keep its app from closing.
        accepted = dialog.type == "beforeunload" if choice is None else choice
        message, answered = shorten(dialog.message, _MAX_MESSAGE), choice is not None
        self._seen.append(
            PageDialog(type=dialog.type, message=message, accepted=accepted, answered=answered)
        )
        with suppress(Error):  # The page may have closed.
            await (opened.accept(dialog._text) if accepted else opened.dismiss())

    def take(self) -> list[PageDialog]:
        """Return the dialogs since the last call."""
        return [self._seen.popleft() for _ in range(len(self._seen))]

    def raise_errors(self) -> None:
        """Raise in this thread what a handler has raised."""
        if self._errors:
            raise self._errors.popleft()
