"""A cell's tries: which came before the one that counts, and what they make of its result."""

from collections.abc import Iterator

from msgspec.structs import replace

from desklane.records.cells import Attempt, Result
from desklane.records.rules import outcome_of
from desklane.records.steps import Step, cache_fault

_FAILED = ("fail", "environment_error")


def earlier_attempts(result: Result) -> list[Attempt]:
    """Another tool may list only these, and leave the result's own out."""
    attempts = result.attempts or []
    return attempts[:-1] if attempts and attempts[-1].evidence == result.evidence else attempts


def attempt_count(result: Result) -> int:
    return len(earlier_attempts(result)) + 1


def total_duration_ms(result: Result) -> float:
    """The time that all of the cell's attempts took together."""
    return result.duration_ms + sum(tried.duration_ms or 0 for tried in earlier_attempts(result))


def as_result(result: Result, attempt: Attempt) -> Result:
    """The result that the cell would have had, had it ended with this earlier attempt."""
    return replace(
        result,
        test_status="skip" if attempt.test_status == "skip" else "fail",
        observed_behavior=attempt.observed_behavior or "error",
        duration_ms=attempt.duration_ms or 0,
        message=attempt.message,
        evidence=attempt.evidence,
        failure=attempt.failure,
        steps=attempt.steps,
        refusal_code=attempt.refusal_code,
        passed_oracles=attempt.passed_oracles or [],
        attempts=None,
        flaky=None,
        unchecked_turns=None,
        proof=None,
        app_errors=None,
    )


def is_flaky(result: Result) -> bool:
    is_claimed = result.flaky or any(a.test_status in _FAILED for a in result.attempts or [])
    return bool(is_claimed) and outcome_of(result) in ("delivered", "refused")


def all_steps(result: Result) -> list[Step]:
    """Those of every attempt, in order."""
    earlier = [step for attempt in earlier_attempts(result) for step in attempt.steps or []]
    return [*earlier, *(result.steps or [])]


def has_evicted(result: Result) -> bool:
    """Whether it left a step without its recording. A retry may have written that anew."""
    fates = {
        step.cache.entry or number: step.cache.outcome
        for number, step in enumerate(all_steps(result))
        if step.cache and step.cache.outcome
    }
    return "evicted" in fates.values()


def step_faults(result: Result) -> Iterator[str]:
    tries = {
        f"attempt {n}, ": tried.steps for n, tried in enumerate(result.attempts or [], start=1)
    }
    for place, steps in {"": result.steps, **tries}.items():
        for number, step in enumerate(steps or [], start=1):
            if fault := step.cache and cache_fault(step.cache):
                yield f"{place}step {number}: {fault}"


def attempts_fault(result: Result) -> str | None:
    attempts, earlier = result.attempts or [], earlier_attempts(result)
    status = result.test_status
    failed = [n for n, attempt in enumerate(attempts, start=1) if attempt.test_status in _FAILED]
    if failed and status == "pass" and not result.flaky:
        return f"attempt {failed[0]} failed, yet the pass isn't marked flaky"
    if failed and status == "skip":
        return f"attempt {failed[0]} failed, which a skip can't undo"
    if result.flaky and (status != "pass" or not earlier):
        return "it is marked flaky, but is no pass after an earlier attempt"
    if len(attempts) > len(earlier) and attempts[-1].test_status not in (None, status):
        return f"its last attempt is a {attempts[-1].test_status}, but the result a {status}"
    return None
