"""Calls to a store: several at once, tried again, and given up by a deadline.

They run in daemon threads, so neither Ctrl-C nor the deadline waits for a call that hangs.
"""

import queue
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from desklane.errors import DesklaneError
from desklane.report.terminal import say
from desklane.upload.progress import Progress
from desklane.upload.store import Store, Trouble

# Before each further try. A store that has never answered is more likely mistyped than busy.
PAUSES_S = (0.5, 1.0, 2.0, 4.0, 8.0)
FIRST_CONTACT_PAUSES_S = (0.5, 1.0)
# How long no call may end, plus the time that the bytes under way take on a slow line.
SILENCE_S = 60.0
_SLOW_BYTES_PER_S = 50_000
_TICK_S = 0.2

Value = TypeVar("Value")


class Job(NamedTuple):
    call: Callable[[], None]
    size: int = 0


class GaveUpError(Exception):
    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble.cause)
        self.trouble = trouble


def ask(store: Store, question: Callable[[], Value]) -> Value:
    answers: list[Value] = []
    job = Job(lambda: answers.append(question()))
    _Batch(store, [job], FIRST_CONTACT_PAUSES_S, None).run()
    return answers[0]


def run_all(store: Store, jobs: Sequence[Job], progress: Progress) -> None:
    try:
        _Batch(store, jobs, PAUSES_S, progress).run()
    finally:
        progress.erase()


class _Retry(NamedTuple):
    number: int
    cause: str


class _Batch:
    def __init__(
        self, store: Store, jobs: Sequence[Job], pauses: Sequence[float], progress: Progress | None
    ) -> None:
        self._store, self._pauses, self._progress = store, pauses, progress
        self._waiting = deque(jobs)
        self._bytes_under_way = [0] * min(store.parallel_transfers, len(jobs))
        # None says that a worker has run out of jobs.
        self._news: queue.SimpleQueue[_Retry | BaseException | None] = queue.SimpleQueue()
        self._is_over = threading.Event()
        self._last_success = time.monotonic()

    def run(self) -> None:
        workers = [
            threading.Thread(target=self._work, args=(slot,), daemon=True)
            for slot in range(len(self._bytes_under_way))
        ]
        try:
            for worker in workers:
                worker.start()
            self._watch(len(workers))
        finally:
            self._is_over.set()
            # A moment for writes that are about to end, so that they leave no partial file.
            deadline = time.monotonic() + _TICK_S
            for worker in filter(threading.Thread.is_alive, workers):
                worker.join(max(deadline - time.monotonic(), 0))

    def _watch(self, working: int) -> None:
        told: dict[int, float] = {}
        while working:
            try:
                news = self._news.get(timeout=_TICK_S)
            except queue.Empty:
                self._require_life()
                if self._progress:
                    self._progress.show()
                continue
            if news is None:
                working -= 1
            elif isinstance(news, BaseException):
                raise news
            # An outage hits every worker, and is told once for each round of tries.
            elif time.monotonic() >= told.get(news.number, 0):
                told[news.number] = time.monotonic() + 10
                if self._progress:
                    self._progress.erase()
                retry = f"retry {news.number} of {len(self._pauses)}"
                say(f"  {retry}: {news.cause}", "yellow", to_stderr=True)

    def _require_life(self) -> None:
        allowed = SILENCE_S + sum(self._bytes_under_way) / _SLOW_BYTES_PER_S
        if time.monotonic() - self._last_success > allowed:
            cause = f"the destination has taken nothing for {allowed:.0f} s"
            raise GaveUpError(Trouble(cause, "check the server, and the network on the way to it"))

    def _work(self, slot: int) -> None:
        try:
            while job := self._next_job():
                self._bytes_under_way[slot] = job.size
                self._persist(job)
                self._bytes_under_way[slot] = 0
            self._news.put(None)
        except BaseException as error:
            self._news.put(error)

    def _next_job(self) -> Job | None:
        try:
            return None if self._is_over.is_set() else self._waiting.popleft()
        except IndexError:
            return None

    def _persist(self, job: Job) -> None:
        for number, pause in enumerate([*self._pauses, None], start=1):
            try:
                job.call()
            except DesklaneError:
                raise
            except Exception as error:
                if (trouble := self._store.diagnose(error)) is None:
                    raise
                if pause is None or not trouble.may_pass:
                    raise GaveUpError(trouble) from None
                self._news.put(_Retry(number, trouble.cause))
                if self._is_over.wait(pause * random.uniform(0.8, 1.2)):
                    return
            else:
                self._last_success = time.monotonic()
                if self._progress:
                    self._progress.advance(job.size)
                return
