"""The scheduler, with lanes that the test steps through by hand."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.projects import wait_for

from desklane.errors import NotReadyError
from desklane.report.terminal import OutputBuffer, say
from desklane.run.scheduler import Scheduler
from desklane.system.process.signals import Cancellation, deferring_signals, stop_on_signals


class FakeLane:
    """It prepares until `prepared` is set, and then runs its cells until `done` is set."""

    def __init__(self, name, desktops=1, *, runs_alone=False, is_prepared=True, error=None):
        self.name, self.desktops, self.runs_alone, self.error = name, desktops, runs_alone, error
        self.output, self.cancellation = OutputBuffer(), Cancellation()
        self.is_ready, self.may_start = threading.Event(), threading.Event()
        self.opened, self.prepared, self.done = (threading.Event() for _ in range(3))
        if is_prepared:
            self.prepared.set()

    def run(self):
        self.opened.set()
        self.output(say, f"{self.name} opens")
        self._wait_for(self.prepared)
        if self.error:
            raise self.error
        self.is_ready.set()
        self._wait_for(self.may_start)
        self._wait_for(self.done)
        self.output(say, f"{self.name} ends")
        return self.name

    def _wait_for(self, event):
        wait_for(lambda: self.cancellation.check() or event.is_set(), 20)


@pytest.fixture
def start():
    """Runs a scheduler on another thread. Its `settle` returns once that has had a full turn."""
    all_lanes = []

    def run(*lanes, desktops=2):
        all_lanes.extend(lanes)
        scheduler, turns = Scheduler(list(lanes), desktops), threading.Semaphore(0)
        wait = scheduler._wait
        scheduler._wait = lambda: (turns.release(), wait())

        def settle():
            while turns.acquire(blocking=False):
                pass
            assert all(turns.acquire(timeout=20) for _ in range(3))

        future = threads.submit(scheduler.run)
        future.settle = settle
        return future

    with ThreadPoolExecutor(1) as threads:
        yield run
        for lane in all_lanes:
            lane.desktops = 1
            lane.prepared.set()
            lane.done.set()


def started(*lanes):
    return all(lane.may_start.wait(20) for lane in lanes)


def test_lanes_run_side_by_side_up_to_the_desktops(start):
    a, b, c = lanes = [FakeLane(name) for name in "abc"]
    run = start(*lanes)
    assert started(a, b)
    run.settle()
    assert not c.opened.is_set()
    b.done.set()
    assert started(c)


def test_a_lane_that_needs_more_desktops_than_are_free_waits_after_its_preflight(start):
    small, large = FakeLane("small"), FakeLane("large", 4)
    run = start(small, large)
    assert started(small)
    assert large.is_ready.wait(20)
    run.settle()
    assert not large.may_start.is_set()
    small.done.set()
    assert started(large)


def test_a_lane_that_is_building_holds_no_other_back(start):
    building, other = FakeLane("building", is_prepared=False), FakeLane("other", 4)
    start(building, other)
    assert started(other)
    assert not building.is_ready.is_set()


def test_no_lane_opens_while_another_is_still_planning(start):
    planning, other = FakeLane("planning", None, is_prepared=False), FakeLane("other")
    start(planning, other).settle()
    assert not other.opened.is_set()
    planning.desktops = 1
    assert started(other)


@pytest.mark.parametrize("alone", ["first", "second"])
def test_a_lane_that_runs_alone_does(start, alone):
    first, second = (FakeLane(name, runs_alone=name == alone) for name in ("first", "second"))
    run = start(first, second, desktops=8)
    assert started(first)
    run.settle()
    assert not second.opened.is_set()
    first.done.set()
    assert started(second)


def test_output_and_outcomes_keep_the_lanes_order(start, capsys):
    a, b, c = lanes = [FakeLane(name) for name in "abc"]
    b.done.set()
    c.done.set()
    run = start(*lanes)
    assert started(c)
    a.done.set()
    assert run.result(20) == ["a", "b", "c"]
    expected = [f"{name} {step}" for name in "abc" for step in ("opens", "ends")]
    assert capsys.readouterr().out.splitlines() == expected


@pytest.mark.parametrize(
    ("error", "shown"), [(NotReadyError("no room"), "no room"), (KeyError("bug"), "Traceback")]
)
def test_a_lane_that_breaks_off_leaves_the_others_running(capsys, error, shown):
    broken, healthy = FakeLane("broken", error=error), FakeLane("healthy")
    healthy.done.set()
    assert Scheduler([broken, healthy], 1).run() == ["healthy"]
    assert f"lane broken broke off: {shown}" in capsys.readouterr().out


def test_what_breaks_a_lone_lane_off_is_raised():
    with pytest.raises(NotReadyError, match="no room"):
        Scheduler([FakeLane("only", error=NotReadyError("no room"))], 1, is_lone=True).run()


def test_a_signal_cancels_the_open_lanes_and_opens_no_more():
    a, b, c = lanes = [FakeLane(name) for name in "abc"]
    scheduler = Scheduler(lanes, 2)
    sender = threading.Thread(target=lambda: started(a, b) and signal.raise_signal(signal.SIGTERM))
    with stop_on_signals(), deferring_signals():
        sender.start()
        assert scheduler.run() == []
    assert scheduler.interruption.exit_code == 128 + signal.SIGTERM
    assert not c.opened.is_set()
