"""Following a lane's cells to their results, through as many runs of pytest as that takes."""

import shutil
import time
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

from desklane.config.model import LaneConfig
from desklane.config.options import Switches
from desklane.errors import DesklaneError, GaveUpError, Interrupted
from desklane.evidence.playback import salvage
from desklane.messages import GRACE_SECONDS, INTERRUPTED, Began, Ended, Experiment, Orders, Paused
from desklane.records.cells import Result
from desklane.records.recording import RECORDINGS, evidence_in
from desklane.report.terminal import harmless
from desklane.run.cells.pytest_process import PYTEST_LOG, LanePytest
from desklane.run.cells.result_collector import Tally
from desklane.run.cells.watchdog import Watchdog
from desklane.run.viewer import Watching
from desklane.system.filesystem import full_disk, reserve
from desklane.system.process.managed import last_lines

_TIME_TO_WRAP_UP = 3
_TIME_TO_EXIT = 15
_LOOK_SECONDS = 0.5
_MAX_DESKTOP_DEATHS = 3
_RESERVE_BYTES, _RESERVE_BYTES_A_CELL = 16 * 2**20, 16 * 2**10


class Rounds:
    """Its first round gets ready at once. With `is_by_hand`, pytest's own output is shown."""

    def __init__(
        self,
        pytest: LanePytest,
        lane: LaneConfig,
        tally: Tally,
        bundle: Path,
        workers: int,
        watching: Watching | None,
        switches: Switches,
        *,
        is_by_hand: bool,
    ) -> None:
        self._pytest, self._tally, self._bundle = pytest, tally, bundle
        self._workers, self._watching, self._is_by_hand = workers, watching, is_by_hand
        self._switches = switches
        self._cell_limit = lane.timeout + GRACE_SECONDS + pytest.timeout
        self._desktop_deaths: list[str] = []
        self._echoed = 0
        self._is_giving_up = self._was_interrupted = False
        self._on_result: Callable[[Result], None] = lambda _: None
        self._prepare()

    @property
    def desktops(self) -> int:
        return min(self._workers, len(self._tally.pending))

    def _prepare(self) -> None:
        cells = self._tally.next_round()
        watch = self._watching.watch if self._watching else None
        orders = Orders(bundle=str(self._bundle), cells=cells, watch=watch, switches=self._switches)
        self._pytest.give(orders, min(self._workers, len(cells)))
        self._watchdog = Watchdog(self._pytest.process, self._bundle, self._cell_limit)
        self._planned, self._ended = len(cells), 0
        self._has_failure = self._has_loss = False
        self._last_news = time.monotonic()

    def run(
        self, variables: dict[str, str], on_result: Callable[[Result], None]
    ) -> Generator[None]:
        """Raises if pytest fails in a way that no cell's result accounts for."""
        self._on_result = on_result
        room = _RESERVE_BYTES + _RESERVE_BYTES_A_CELL * len(self._tally.pending)
        try:
            with closing(reserve(self._bundle, room)):
                try:
                    yield from self._run(variables)
                except OSError:
                    self._require_room()
                    raise
                finally:
                    self._stop()
        except GaveUpError as error:
            self._is_giving_up = True
            self._settle("the lane gave up during this cell")
            self._tally.leave_rest("environment_error", error.cause)
            raise
        except Interrupted:
            self._settle(INTERRUPTED)
            raise
        except DesklaneError:
            self._settle("the lane broke off during this cell")
            raise

    def interrupt(self) -> None:
        if not self._was_interrupted:
            self._was_interrupted = True
            self._pytest.process.interrupt()

    def _stop(self) -> None:
        self.interrupt()
        self._pytest.process.wait(_TIME_TO_WRAP_UP)
        self._pytest.stop()

    def _settle(self, why_stopped: str) -> None:
        """Conclude the cells that pytest had no time to conclude before we stopped it."""
        self._tally.give_up_retries()
        self._take_news()
        for began in list(self._watchdog.running.values()):
            self._lose(began, why_stopped)
        self._tally.give_up_experiments()

    def _run(self, variables: dict[str, str]) -> Generator[None]:
        while True:
            self._pytest.release(variables)
            status = yield from self._follow()
            self._pytest.stop()
            for began in list(self._watchdog.running.values()):
                self._lose(began)
            self._require_explained(status)
            if self._is_by_hand and self._ended < self._planned and not self._has_loss:
                self._tally.leave_rest("skip", "pytest stopped before it, as its arguments asked")
            if not self._tally.pending:
                return
            self._prepare()

    def _follow(self) -> Generator[None, None, int]:
        next_look, self._last_news = 0.0, time.monotonic()
        while True:
            status = self._pytest.process.wait()
            is_due = time.monotonic() >= next_look
            lost = list(self._watchdog.check()) if is_due and status is None else []
            next_look = time.monotonic() + _LOOK_SECONDS if is_due else next_look
            self._require_room()
            self._echo()
            paused = self._take_news()
            for began in lost:
                self._lose(began)
            if len(self._desktop_deaths) >= _MAX_DESKTOP_DEATHS and self._tally.pending:
                causes = "; ".join(dict.fromkeys(self._desktop_deaths))
                raise GaveUpError(f"{len(self._desktop_deaths)} desktops in a row broke: {causes}")
            if status is not None:
                return status
            if paused and self._watching:
                yield from self._watching.hold(paused)
            self._require_progress()
            yield

    def _require_room(self) -> None:
        if cause := full_disk(self._bundle, self._pytest.scratch):
            raise GaveUpError(cause)

    def _take_news(self) -> Paused | None:
        """Returns a cell that has paused at its failure."""
        paused = None
        for news in self._pytest.news():
            self._last_news = time.monotonic()
            if isinstance(news, Began):
                self._watchdog.begin(news)
            elif isinstance(news, Paused):
                self._watchdog.excuse(news.cell_id)
                paused = news if news.message else None
            elif isinstance(news, Ended):
                deaths = [*self._desktop_deaths, news.desktop_fault]
                if len(deaths) <= _MAX_DESKTOP_DEATHS:
                    self._desktop_deaths = deaths if news.desktop_fault else []
                self._conclude(
                    news.result,
                    news.experiment,
                    is_whole=news.has_whole_recording,
                    was_cut_off=news.was_interrupted,
                )
        return paused

    def _lose(self, began: Began, why_stopped: str = "") -> None:
        if began.cell_id in self._watchdog.running:
            self._has_loss = True
            cell = self._tally.pending[began.cell_id]
            self._conclude(
                self._watchdog.result_of_loss(began, cell, why_stopped),
                None,
                is_whole=False,
                was_cut_off=True,
            )

    def _conclude(
        self, result: Result, experiment: Experiment | None, *, is_whole: bool, was_cut_off: bool
    ) -> None:
        if not (began := self._watchdog.running.get(result.cell_id)):
            return  # It was given up for lost already.
        folder = self._bundle / RECORDINGS / began.recording
        is_experiment = self._tally.pending[result.cell_id].experiment is not None
        self._has_failure |= result.test_status == "fail"
        if is_experiment:
            # It shows an action that never happened, so it is no evidence.
            shutil.rmtree(folder, ignore_errors=True)
        elif result.test_status == "fail":
            if not is_whole:
                salvage(folder, result.message)
                screenshot, result.evidence = result.evidence.screenshot, evidence_in(folder)
                result.evidence.screenshot = screenshot
            if self._is_giving_up and was_cut_off:
                result.test_status, result.observed_behavior = "environment_error", "not_run"
                result.refusal_code, result.passed_oracles = None, []
        # An experiment that our own stop cut off has shown nothing about its cell.
        if not (is_experiment and was_cut_off and self._was_interrupted):
            self._tally.add(result, experiment)
        self._watchdog.end(result.cell_id)
        self._ended += 1
        if not is_experiment:
            self._on_result(result)

    def _require_progress(self) -> None:
        """Cells have their own time limit. This one is for pytest before and after them."""
        silence = 0 if self._watchdog.running else time.monotonic() - self._last_news
        if self._ended >= self._planned and silence > _TIME_TO_EXIT:
            raise DesklaneError(
                f"pytest still ran {_TIME_TO_EXIT} s after the last cell",
                fix="stop each thread that a cell or fixture starts, or make it a daemon",
            )
        if silence > self._cell_limit:
            raise DesklaneError(f"pytest hung outside any cell; see {PYTEST_LOG}")

    def _require_explained(self, status: int) -> None:
        # pytest-xdist ends with 2 where -x stops it, and pytest where its debugger is left.
        is_failure = status == 1 or (status == 2 and self._is_by_hand)
        if not (
            self._ended and (status == 0 or self._has_loss or (is_failure and self._has_failure))
        ):
            hint = "a test's id must be the same each time it is collected"
            raise DesklaneError(
                f"pytest {self._pytest.process.ending()}, and no result says why",
                output=last_lines(self._pytest.log),
                fix="" if self._ended else hint,
            )

    def _echo(self) -> None:
        if self._is_by_hand:
            with self._pytest.log.open("rb") as log:
                log.seek(self._echoed)
                text = log.read(2**20)
            self._echoed += len(text)
            print(harmless(text.decode(errors="replace")), end="", flush=True)
