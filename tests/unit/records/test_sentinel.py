"""What a journal proves, to the driver and again to the validator."""

import json

import pytest
from support.bundles import rewrite

from desklane.records.sentinel import GUARDS, SentinelEvent, guard_faults
from desklane.validation.validate import validate_bundle

QUIET = [(0, "covered"), (200, "beat"), (300, "read")]
JOURNALS = {
    "never covered": ([], GUARDS),
    "cut at the start": (QUIET[1:], GUARDS),
    "cut at the end": (QUIET[:-1], GUARDS),
    "a pause in the heartbeat": ([*QUIET[:2], (3201, "beat"), (3300, "read")], GUARDS),
    "focus that came back": (
        [QUIET[0], (1, "focus_lost"), (2, "focus_gained"), QUIET[2]],
        ["focus"],
    ),
    "quiet": (QUIET, []),
}


@pytest.mark.parametrize(("entries", "failed"), JOURNALS.values(), ids=JOURNALS)
def test_the_validator_holds_a_pass_to_its_journal(bundle, entries, failed):
    journal = [SentinelEvent(t_ms=t_ms, event=event) for t_ms, event in entries]
    assert list(guard_faults(journal)) == list(failed)
    lines = [{"schema": "desklane-sentinel/v1", "t_ms": t, "event": e} for t, e in entries]
    (bundle.recording("deny") / "sentinel.jsonl").write_text("\n".join(map(json.dumps, lines)))
    codes = [problem.code for problem in validate_bundle(bundle.save()).problems]
    assert codes == ["oracle_unproven"] * bool(failed)


def test_a_journal_that_was_recorded_must_be_there(bundle):
    rewrite(bundle.recording("deny") / "session.json", sentinel_event_count=3)
    assert "missing_file" in [problem.code for problem in validate_bundle(bundle.save()).problems]


@pytest.mark.parametrize(
    ("contract", "action", "code"),
    [
        ({"driver_route": "cdp"}, {"driver_route": "linux_x_test"}, "route_mismatched"),
        ({"delivery": "background"}, {"driver_route": "linux_x_test"}, "route_mismatched"),
        ({}, {"action_truth": {"refusal_code": "background_occluded"}}, "turn_inconsistent"),
    ],
)
def test_a_pass_must_agree_with_its_turns(bundle, contract, action, code):
    bundle.declare(**contract)
    rewrite(bundle.turn() / "action.json", **action)
    assert [problem.code for problem in validate_bundle(bundle.save()).problems] == [code]
