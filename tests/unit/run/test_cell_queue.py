"""The order in which cells, retries and repeats go to workers."""

from types import SimpleNamespace

from desklane.run.cells.cell_queue import CellQueue


def cells(*node_ids):
    return [SimpleNamespace(node_id=node_id, n=n) for n, node_id in enumerate(node_ids)]


def test_a_retry_goes_to_the_back():
    a, b, c = queued = cells("a", "b", "c")
    queue = CellQueue(queued)
    queue.finish(queue.take(), again=a)
    assert [queue.take() for _ in range(4)] == [b, c, a, None]


def test_a_worker_that_ran_first_attempts_gets_no_retry():
    a, b = queued = cells("a", "b")
    queue = CellQueue(queued)
    queue.finish(queue.take(), again=a)
    assert [queue.take(0), queue.take(0), queue.take(1)] == [b, None, a]


def test_two_runs_of_one_test_never_overlap():
    first, repeat = queued = cells("a", "a")
    queue = CellQueue(queued)
    assert [queue.take(), queue.take()] == [first, None]
    queue.finish(first)
    assert (queue.run_number(repeat), queue.take()) == (1, repeat)


def test_the_cell_that_a_dead_worker_had_reserved_is_next_and_has_not_run():
    queue = CellQueue(cells("a", "b"))
    queue.give_back(reserved := queue.take())
    assert queue.take(0) is reserved
