"""The attempts of a cell that ran more than once, and the rules that they must follow."""

from collections.abc import Iterator

from msgspec.structs import replace

from desklane.records.cells import Attempt, Result
from desklane.records.rules import outcome_of
from desklane.records.steps import Step, cache_fault

_FAILED = ("fail", "environment_error")


def earlier_attempts(result: Result) -> list[Attempt]:
    """Return the attempts before the last. Another tool may leave the last one out of the list."""
    attempts = result.attempts or []
    return attempts[:-1] if attempts and attempts[-1].evidence == result.evidence else attempts


def attempt_count(result: Result) -> int:
    """Return how many times the cell ran."""
    return len(earlier_attempts(result)) + 1


def total_duration_ms(result: Result) -> float:
    """Return the time that all of the cell's attempts took together."""
    return result.duration_ms + sum(
        attempt.duration_ms or 0 for attempt in earlier_attempts(result)
    )


def as_result(result: Result, attempt: Attempt) -> Result:
    """Return the result that the cell would have had if it had ended with this attempt."""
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
    """Return whether the cell passed, but only after an attempt that failed."""
    is_claimed = result.flaky or any(a.test_status in _FAILED for a in result.attempts or [])
    return bool(is_claimed) and outcome_of(result) in ("delivered", "refused")


def all_steps(result: Result) -> list[Step]:
    """Return the steps of every attempt, in order."""
    earlier = [step for attempt in earlier_attempts(result) for step in attempt.steps or []]
    return [*earlier, *(result.steps or [])]


def has_evicted(result: Result) -> bool:
    """Return whether the cell left a step without a recording, after all of its retries."""
    outcomes = {
        step.cache.entry or number: step.cache.outcome
        for number, step in enumerate(all_steps(result))
        if step.cache and step.cache.outcome
    }
    return "evicted" in outcomes.values()


def step_faults(result: Result) -> Iterator[str]:
    """Yield what is inconsistent in the cache records of the result's steps."""
    by_attempt = {
        f"attempt {n}, ": attempt.steps for n, attempt in enumerate(result.attempts or [], start=1)
    }
    for prefix, steps in {"": result.steps, **by_attempt}.items():
        for number, step in enumerate(steps or [], start=1):
            if fault := step.cache and cache_fault(step.cache):
                yield f"{prefix}step {number}: {fault}"


def attempts_fault(result: Result) -> str | None:
    """Return how the attempts contradict the result's status, or None if they don't."""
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
