"""Calls to a destination, which run side by side, are retried, and have a deadline.

They run in daemon threads, so neither Ctrl-C nor the deadline waits for a call that hangs.
"""

import os
import queue
import shutil
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from desklane.errors import DesklaneError
from desklane.report.terminal import say
from desklane.text import counted
from desklane.upload.base import Destination, DestinationError

# The pause before each retry. A destination that has never answered is more likely mistyped.
PAUSES_S = (0.5, 1.0, 2.0, 4.0, 8.0)
FIRST_CONTACT_PAUSES_S = (0.5, 1.0)
# The longest time without a success. The bytes under way add their time on a slow line to it.
SILENCE_S = 60.0
_SLOW_BYTES_PER_S = 50_000
_TICK_S = 0.2
LOG_EVERY_S = 5.0

Value = TypeVar("Value")


class Transfer(NamedTuple):
    """A call to a destination, and the number of bytes that it may send."""

    call: Callable[[], None]
    size: int = 0


def ask(destination: Destination, question: Callable[[], Value]) -> Value:
    """Make one call, with the few retries of a first contact, and return its answer."""
    answers: list[Value] = []
    transfer = Transfer(lambda: answers.append(question()))
    Batch(destination, [transfer], FIRST_CONTACT_PAUSES_S, None).run()
    return answers[0]


class Batch:
    """Runs transfers in threads. The caller's thread prints, and watches the deadline."""

    def __init__(
        self,
        destination: Destination,
        transfers: Sequence[Transfer],
        pauses: Sequence[float],
        progress: "Progress | None",
    ) -> None:
        self._destination, self._pauses, self._progress = destination, pauses, progress
        self._waiting = deque(transfers)
        self._bytes_under_way = [0] * min(destination.parallel_transfers, len(transfers))
        # A retry's number and cause, the error that ended a worker, or None if it ended well.
        self._events: queue.SimpleQueue[tuple[int, str] | BaseException | None] = (
            queue.SimpleQueue()
        )
        self._is_over = threading.Event()
        self._last_success = time.monotonic()

    def run(self) -> None:
        workers = [
            threading.Thread(target=self._work, args=(index,), daemon=True)
            for index in range(len(self._bytes_under_way))
        ]
        try:
            for worker in workers:
                worker.start()
            self._watch(len(workers))
        finally:
            self._is_over.set()
            if self._progress:
                self._progress.erase()
            # Writes that are about to end get a moment, so that they leave no partial file.
            deadline = time.monotonic() + _TICK_S
            for worker in filter(threading.Thread.is_alive, workers):
                worker.join(max(deadline - time.monotonic(), 0))

    def _watch(self, working: int) -> None:
        quiet_until: dict[int, float] = {}
        while working:
            try:
                event = self._events.get(timeout=_TICK_S)
            except queue.Empty:
                self._check_deadline()
                if self._progress:
                    self._progress.show()
                continue
            if event is None:
                working -= 1
            elif isinstance(event, BaseException):
                raise event
            # An outage hits every worker, so each round of retries is printed only once.
            elif time.monotonic() >= quiet_until.get(event[0], 0):
                number, cause = event
                quiet_until[number] = time.monotonic() + 10
                if self._progress:
                    self._progress.erase()
                say(f"  retry {number} of {len(self._pauses)}: {cause}", "yellow", to_stderr=True)

    def _check_deadline(self) -> None:
        allowed = SILENCE_S + sum(self._bytes_under_way) / _SLOW_BYTES_PER_S
        if time.monotonic() - self._last_success > allowed:
            cause = f"the destination has taken nothing for {allowed:.0f} s"
            raise DestinationError(cause, "check the server, and the network on the way to it")

    def _work(self, index: int) -> None:
        try:
            retrying = self._retrying()
            while transfer := self._next_transfer():
                self._bytes_under_way[index] = transfer.size
                retrying(self._attempt, transfer)
                self._bytes_under_way[index] = 0
            self._events.put(None)
        except BaseException as error:
            self._events.put(error)

    def _next_transfer(self) -> Transfer | None:
        try:
            return None if self._is_over.is_set() else self._waiting.popleft()
        except IndexError:
            return None

    def _retrying(self) -> Callable[..., None]:
        import tenacity

        def announce(state: tenacity.RetryCallState) -> None:
            error = state.outcome and state.outcome.exception()
            self._events.put((state.attempt_number, str(error)))

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda e: isinstance(e, DestinationError) and e.is_transient
            ),
            stop=tenacity.stop_after_attempt(len(self._pauses) + 1),
            wait=tenacity.wait_chain(
                *(tenacity.wait_random(0.8 * s, 1.2 * s) for s in self._pauses)
            ),
            before_sleep=announce,
            sleep=tenacity.sleep_using_event(self._is_over),
            reraise=True,
        )

    def _attempt(self, transfer: Transfer) -> None:
        if self._is_over.is_set():
            return
        try:
            transfer.call()
        except DesklaneError:
            raise
        except Exception as error:
            if diagnosis := self._destination.diagnose(error):
                raise diagnosis from None
            raise
        self._last_success = time.monotonic()
        if self._progress:
            self._progress.advance(transfer.size)


class Progress:
    """Shows how far an upload is: in a line that a terminal redraws, or now and then in a log."""

    def __init__(self, files: int, size: int) -> None:
        self._total_files, self._total_size = files, size
        self._files = self._size = 0
        self._lock = threading.Lock()
        self._redraws = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._is_drawn = False
        self._logged_at = time.monotonic()

    def advance(self, size: int) -> None:
        with self._lock:
            self._files += 1
            self._size += size

    def __str__(self) -> str:
        sizes = f"{self._size / 1e6:.1f} of {self._total_size / 1e6:.1f} MB"
        return f"{self._files} of {counted(self._total_files, 'file')}, {sizes}"

    def show(self) -> None:
        if self._redraws:
            filled = 20 * self._files // max(self._total_files, 1)
            line = f"  [{'#' * filled:<20}] {self}"[: shutil.get_terminal_size().columns - 1]
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
            self._is_drawn = True
        elif time.monotonic() - self._logged_at >= LOG_EVERY_S:
            self._logged_at = time.monotonic()
            say(f"  {self}", to_stderr=True)

    def erase(self) -> None:
        if self._is_drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._is_drawn = False
