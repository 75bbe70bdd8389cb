"""Runs Playwright as the CDP client, on a thread of its own so that each call has a deadline."""

import asyncio
import atexit
import contextlib
import functools
import importlib.util
import threading
from collections.abc import Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TYPE_CHECKING, Any, TypeVar

from desklane.desktop.protocol import DEADLINE, NotRespondingError
from desklane.errors import ActionError, AppError, NotReadyError
from desklane.system.process.signals import leave_signals_to_main_thread

if TYPE_CHECKING:
    from playwright.async_api import Browser

Answer = TypeVar("Answer")


class PageError(ActionError):
    """The page rejected a call, or closed during it."""


def require_playwright() -> None:
    if not all(map(importlib.util.find_spec, ("playwright", "websockets"))):
        raise NotReadyError(
            "page targeting needs Playwright and websockets, which are not both installed",
            fix="pip install 'playwright>=1.60' 'websockets>=15'; no other browser is needed",
        )


class PlaywrightClient:
    """Playwright's driver and the event loop that its calls run on."""

    def __init__(self) -> None:
        require_playwright()
        from playwright.async_api import Error, async_playwright

        self._error = Error
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._serve, name="desklane-cdp", daemon=True).start()
        self._playwright = self.run(async_playwright().start(), 3 * DEADLINE)
        atexit.register(self._close)

    def _serve(self) -> None:
        leave_signals_to_main_thread()
        self._loop.run_forever()

    def connect(self, address: str) -> "Browser":
        return self.run(self._playwright.chromium.connect_over_cdp(address, no_defaults=True))

    def run(
        self,
        call: Coroutine[Any, Any, Answer],
        timeout: float = DEADLINE,
        crash: Future[None] | None = None,
    ) -> Answer:
        """Run a call and return its result. `crash` ends the wait for a page that has crashed."""
        future = asyncio.run_coroutine_threadsafe(call, self._loop)
        awaited: list[Future[Any]] = [future, crash] if crash else [future]
        try:
            wait(awaited, timeout, FIRST_COMPLETED)
            if crash and crash.done():
                raise AppError("the app's page crashed")
            if not future.done():
                raise NotRespondingError(f"its page gave no answer in {timeout:g} s")
            return future.result()
        except self._error as error:
            raise PageError(f"the page turned a call down: {error.message}") from None
        finally:
            future.cancel()

    def _close(self) -> None:
        with contextlib.suppress(NotRespondingError, PageError):
            self.run(self._playwright.stop(), 2)


@functools.cache
def shared_client() -> PlaywrightClient:
    """Return this process's one client, which takes a second to start."""
    return PlaywrightClient()
