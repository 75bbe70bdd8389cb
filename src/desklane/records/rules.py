"""What makes a contract well-formed, and which status a result and its attempts earn."""

import re
from collections.abc import Collection, Iterator
from typing import Any, Literal

from msgspec.structs import replace

from desklane.records.cells import (
    Attempt,
    Behavior,
    Contract,
    Evidence,
    Oracle,
    Result,
    Status,
    Step,
    cache_fault,
)

REFUSAL_CODES = ("background_unavailable", "background_occluded", "background_uipi_blocked")
REFUSAL_ORACLES: tuple[Oracle, ...] = ("focus", "z_order", "no_leaked_input")
FOREGROUND_ROUTES = (
    "linux_x_test",
    "linux_wayland_virtual_pointer",
    "windows_send_input",
    "macos_cg_event_hid",
)
PAGE_ROUTE = "cdp"
READ_ONLY_ROUTES = ("ax_read", "window_state", "capture_scope_gate")
# With the longest path inside a recording, this stays well under Windows' 260 characters.
MAX_CELL_ID_LENGTH = 128

Outcome = Literal["delivered", "refused", "failed", "skipped"]
_FAILED = ("fail", "environment_error")


def is_object_id(text: str) -> bool:
    """Return whether the text is a full git commit id, in SHA-1 or SHA-256."""
    return re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", text) is not None


def contract_fields(contract: Contract) -> dict[str, Any]:
    """Return the fields that a case and its result have in common."""
    return {name: getattr(contract, name) for name in Contract.__struct_fields__}


def contract_faults(contract: Contract, project_codes: Collection[str] = ()) -> Iterator[str]:
    if not re.fullmatch(rf"[A-Za-z0-9._-]{{1,{MAX_CELL_ID_LENGTH}}}", contract.cell_id):
        yield f"a cell_id is 1 to {MAX_CELL_ID_LENGTH} letters, digits, '-', '_' or '.'"
    if not contract.oracles:
        yield "it declares no oracle"
    codes = contract.expected_behavior.allowed_codes or []
    if contract.expected_behavior.kind == "deliver":
        if codes:
            yield "it expects delivery, yet allows refusal codes"
        return
    if contract.delivery != "background":
        yield "a refusal needs background delivery"
    if not codes:
        yield "a refusal needs at least one allowed code"
    known = [*REFUSAL_CODES, *project_codes]
    for code in codes:
        if code not in known:
            yield f'"{code}" is no refusal code; the codes are {", ".join(known)}'
    if absent := [oracle for oracle in REFUSAL_ORACLES if oracle not in contract.oracles]:
        yield f"a refusal needs the oracles {', '.join(absent)}"


def breach(
    contract: Contract, observed: Behavior, code: str | None, passed: Collection[Oracle]
) -> str | None:
    """Return why an observation fails its contract, or None if it is a pass."""
    expected = contract.expected_behavior
    if expected.kind == "deliver":
        if observed != "delivered":
            return f"expected delivery, observed {observed}"
    elif observed == "delivered":
        return "contract review: the action was delivered, though the cell expects a refusal"
    elif observed != "refused":
        return f"expected a refusal, observed {observed}"
    elif code not in (expected.allowed_codes or []):
        return f"refused with {code or 'no code'}, which the contract doesn't allow"
    if unproven := [oracle for oracle in contract.oracles if oracle not in passed]:
        return f"these oracles didn't pass: {', '.join(unproven)}"
    return None


def breach_of(result: Result) -> str | None:
    """Return why a result fails its own contract, or None if it doesn't."""
    return breach(result, result.observed_behavior, result.refusal_code, result.passed_oracles)


def status_fault(result: Result, project_codes: Collection[str] = ()) -> str | None:
    """Return why a result's status isn't the one that its observation earns, if it isn't."""
    status, observed, code = result.test_status, result.observed_behavior, result.refusal_code
    if code and code not in (*REFUSAL_CODES, *project_codes):
        return f'"{code}" is no refusal code'
    if status == "skip":
        if observed != "not_run":
            return f"a skip must be not_run, but it observed {observed}"
        return None if result.message.strip() else "a skip needs a reason in its message"
    if status == "environment_error" and observed not in ("error", "not_run"):
        return f"an environment_error can't have observed {observed}"
    why_failed = breach_of(result)
    if status == "pass":
        if why_failed:
            return f"it claims to pass, but {why_failed}"
        if code and observed != "refused":
            return f"it was delivered, yet carries the refusal code {code}"
    elif not why_failed:
        return "it claims to fail, but its observation meets the contract"
    return None


def outcome_of(result: Result) -> Outcome:
    """Return which of the four counts a result goes in. An unearned pass is a failure."""
    if result.test_status == "skip":
        return "skipped"
    if result.test_status != "pass" or breach_of(result):
        return "failed"
    return "refused" if result.observed_behavior == "refused" else "delivered"


def conclude(
    contract: Contract,
    observed: Behavior,
    *,
    refusal_code: str | None = None,
    passed: Collection[Oracle] = (),
    message: str = "",
    duration_ms: int = 0,
    evidence: Evidence | None = None,
) -> Result:
    """Build a result. The status comes from the rules, never from the caller."""
    status: Status = "fail" if breach(contract, observed, refusal_code, passed) else "pass"
    return Result(
        **contract_fields(contract),
        test_status="skip" if observed == "not_run" else status,
        observed_behavior=observed,
        refusal_code=refusal_code,
        passed_oracles=[oracle for oracle in contract.oracles if oracle in passed],
        duration_ms=duration_ms,
        message=message,
        evidence=evidence or Evidence(),
    )


def earlier_attempts(result: Result) -> list[Attempt]:
    """Return the attempts before the last. Another tool may leave the last one out of the list."""
    attempts = result.attempts or []
    return attempts[:-1] if attempts and attempts[-1].evidence == result.evidence else attempts


def attempt_count(result: Result) -> int:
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
        notifications=None,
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
