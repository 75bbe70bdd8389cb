"""The environment, case and result records, and a result's steps in words.

The wire names are those of cua's E2E reports.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from desklane.records.failure import Failure, SourcePlace

Platform = Literal["linux", "windows", "macos"]
DisplayServer = Literal["x11", "wayland", "win32", "quartz"]
Targeting = Literal["ax", "px", "page", "not_applicable"]
Delivery = Literal["foreground", "background", "not_applicable"]
Scope = Literal["window", "desktop", "not_applicable"]
Oracle = Literal[
    "fixture_state",
    "ax_state",
    "pixels",
    "focus",
    "z_order",
    "cursor",
    "no_leaked_input",
    "protocol",
]
Status = Literal["pass", "fail", "skip", "environment_error"]
Behavior = Literal["delivered", "refused", "no_effect", "error", "not_run"]
ProofVerdict = Literal["proved", "vacuous", "inconclusive", "exempt", "not_run"]
# Bounded, so that no number in a file can overflow the arithmetic of a report.
Milliseconds = Annotated[int, Meta(ge=0, le=2**53)] | Annotated[float, Meta(ge=0, le=2**53)]
Name = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0, le=2**53)]

# What the replay cache did for a step.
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


class Environment(Struct, kw_only=True):
    """The state of a lane's machine and desktop. It is the one line of environment.jsonl."""

    schema: Literal["cua-e2e-environment/v2", "cua-e2e-environment/v3"] = "cua-e2e-environment/v2"
    platform: Platform
    display_server: DisplayServer
    source_sha: str
    status: Literal["ready", "error"]
    duration_ms: Milliseconds = 0
    message: str = ""


class Expectation(Struct, kw_only=True):
    """Whether a cell expects its action to be delivered, or refused with one of the codes."""

    kind: Literal["deliver", "refuse"]
    allowed_codes: list[str] | None = None


class Contract(Struct, kw_only=True):
    """What a cell declares before it runs. Its result repeats these fields unchanged."""

    cell_id: str
    platform: Platform
    display_server: DisplayServer
    harness: Name
    toolkit: Name
    action: Name
    targeting: Targeting
    delivery: Delivery
    scope: Scope
    driver_route: Name
    expected_behavior: Expectation
    oracles: list[Oracle]


class Case(Contract, kw_only=True):
    """A cell that is planned to run. It is a line of cases.jsonl."""

    schema: Literal["cua-e2e-case/v2"] = "cua-e2e-case/v2"


class Evidence(Struct, kw_only=True):
    """The files that show what a cell did. Paths are relative to the bundle."""

    video: str | None = None
    trajectory: str | None = None
    screenshot: str | None = None
    log: str | None = None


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


class Attempt(Struct, kw_only=True):
    """One run of a cell that ran more than once. The last attempt is the result itself."""

    test_status: Status | None = None
    observed_behavior: Behavior | None = None
    duration_ms: Milliseconds | None = None
    message: str = ""
    failure: Failure | None = None
    evidence: Evidence = field(default_factory=Evidence)
    steps: list[Step] | None = None
    refusal_code: str | None = None
    passed_oracles: list[Oracle] | None = None


class Proof(Struct, kw_only=True):
    """What `lane --prove` found out about a cell. `source` is the withheld action's line."""

    verdict: ProofVerdict
    message: str = ""
    source: SourcePlace | None = None


class Notification(Struct, kw_only=True, frozen=True):
    """A desktop notification that an app has sent.

    Attributes:
        summary: Its title.
        body: Its text, which may be empty.
        actions: The labels of its buttons.
    """

    summary: str
    body: str = ""
    actions: list[str] = []


class Result(Contract, kw_only=True):
    """How a cell ended. It is a line of results.jsonl."""

    schema: Literal["cua-e2e-result/v2"] = "cua-e2e-result/v2"
    test_status: Status
    observed_behavior: Behavior
    refusal_code: str | None = None
    passed_oracles: list[Oracle] = []
    duration_ms: Milliseconds = 0
    message: str = ""
    evidence: Evidence = field(default_factory=Evidence)
    failure: Failure | None = None
    attempts: list[Attempt] | None = None
    # It passed, but only after an attempt that failed.
    flaky: bool | None = None
    # pytest's id for the test, which starts with its file's path from the project's root.
    node_id: str | None = None
    steps: list[Step] | None = None
    # The numbers of the turns that no check followed, in a cell that ran to its end.
    unchecked_turns: list[int] | None = None
    proof: Proof | None = None
    # The uncaught exceptions and other errors in the output of the cell's apps.
    app_errors: list[str] | None = None
    notifications: list[Notification] | None = None
