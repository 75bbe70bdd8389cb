"""A result's plain-language steps, and what each did to its recording."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0, le=2**53)]
Mode = Literal["self-finalized", "agent-concluded", "missed"]
Reason = Literal[
    "no-entry",
    "invalid-entry",
    "retry",
    "wrong-context",
    "target-not-found",
    "target-ambiguous",
    "action-failed",
    "end-mismatch",
    "gap",
    "truncated",
]
Outcome = Literal["written", "kept", "evicted"]
OutcomeReason = Literal[
    "confirmed", "unchanged", "repaired", "failed-after-replay", "not-replaced", "unconfirmed"
]
# Both the schema and `validate` take their rules from this.
PAIRS: dict[Outcome | None, tuple[OutcomeReason | None, ...]] = {
    None: (None,),
    "written": (None,),
    "kept": ("confirmed", "unchanged"),
    "evicted": ("repaired", "failed-after-replay", "not-replaced", "unconfirmed"),
}


class StepCache(Struct, kw_only=True, rename="camel"):
    """What the replay cache did for a step.

    `entry` is the key in the store. `note` says why a replay stopped, or why a store refused.
    """

    mode: Mode
    replayed_actions: Count
    total_actions: Count
    reason: Reason | None = None
    outcome: Outcome | None = None
    outcome_reason: OutcomeReason | None = None
    entry: str | None = None
    note: str | None = None


def _having(name: str, *values: str | None) -> dict[str, Any]:
    """Return a schema for a field with one of the values. A null counts as an absent field."""
    required = [] if None in values else [name]
    return {"properties": {name: {"enum": list(values)}}, "required": required}


_RULES = [
    *(
        {"if": _having("outcome", outcome), "then": _having("outcomeReason", *reasons)}
        for outcome, reasons in PAIRS.items()
    ),
    {
        "if": _having("mode", "self-finalized"),
        "then": _having("reason", None),
        "else": {"not": _having("reason", None)},
    },
]
_RULES_OF_AN_OBJECT = {"if": {"type": "object"}, "then": {"allOf": _RULES}}


class Step(Struct, kw_only=True):
    """One call of `agent.act`. It has no `cache` where that is off."""

    instruction: str = ""
    app: str = ""
    # "passed", "failed" or "no-verdict".
    status: str = ""
    message: str = ""
    duration_ms: Count = 0
    # The numbers of its turns in the recording.
    turns: list[Count] = []
    model_calls: Count = 0
    model_calls_saved: Count = 0
    cache: Annotated[StepCache | None, Meta(extra_json_schema=_RULES_OF_AN_OBJECT)] = None


def cache_fault(cache: StepCache) -> str | None:
    """Return how a step's cache record contradicts itself, or None if it doesn't."""
    if cache.outcome_reason not in PAIRS[cache.outcome]:
        outcome = f"the outcome {cache.outcome}" if cache.outcome else "no outcome"
        allowed = " or ".join(filter(None, PAIRS[cache.outcome])) or "absent"
        return f"with {outcome}, outcomeReason is {allowed}, not {cache.outcome_reason or 'absent'}"
    if cache.mode == "self-finalized" and cache.reason:
        return f"it is self-finalized, yet has the reason {cache.reason}"
    if cache.mode != "self-finalized" and not cache.reason:
        return f"it is {cache.mode}, but gives no reason"
    if cache.replayed_actions > cache.total_actions:
        return f"it replayed {cache.replayed_actions} of only {cache.total_actions} actions"
    return None
