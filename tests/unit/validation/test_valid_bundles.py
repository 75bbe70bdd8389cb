"""Bundles whose evidence is valid, whether their cells pass or fail."""

import pytest
from support.bundle_changes import (
    COUNTED,
    REFUSED,
    UNDISPATCHED,
    UNRESOLVED,
    add_attempt,
    add_clip,
    both,
    environment,
    fail_in_setup,
    job,
    lose,
    refuse_click,
    refusing,
    remove,
    remove_turns,
    result,
    shard,
    stall,
    use_backslashes,
)
from support.bundles import Handmade, rewrite

from desklane.validation.validate import validate_bundle

VALID = {
    "as made": lambda b: None,
    "with lane.json": lambda b: b.describe_lane(min_cells=2, forbid_skips=True),
    "environment v3": environment(schema="cua-e2e-environment/v3", compositor="openbox"),
    "sha-256 commit": environment(source_sha="c" * 64),
    "environment repeated": lambda b: b.environment.append(b.environment[0]),
    "unknown field": result(colour="teal"),
    "nulls": result(refusal_code=None, message=None, attempts=None, failure=None),
    "whole numbers with a point": lambda b: b.describe_lane(min_cells=2.0),
    "frames counted": COUNTED,
    "backslashes": use_backslashes,
    "a skip": lambda b: b.skip(),
    "any route": lambda b: b.declare(driver_route="carrier_pigeon"),
    "read-only, no turn": both(remove_turns, lambda b: b.declare(driver_route="ax_read")),
    "screenshot, no turn": both(remove_turns, lambda b: b.declare(action="screenshot")),
    "click unresolved": lambda b: refuse_click(b, UNRESOLVED, click_point=None),
    "click undispatched": lambda b: refuse_click(b, UNDISPATCHED, action_truth=REFUSED),
    "preflight clip": lambda b: add_clip(b, "environment-preflight-pid7-001"),
    "an attempt's clip": add_attempt,
    "a flaky pass": Handmade.retry,
    "a job": job(),
    "a job's records, with no session.json": both(
        job(has_records=True), remove("recordings/save-pid7-001/session.json")
    ),
    "a job's records, with no clip of its own": both(
        job(has_records=True, video=None, trajectory=None), remove("job/recording.mp4")
    ),
    "the longest gap": both(Handmade.describe_lane, stall(3000)),
    "a gap in another tool's clip": stall(3001),
    "a shard under min_cells": shard(1, 2, ["save", "deny", "open"], min_cells=3),
    "a shard with no share": both(Handmade.drop_cells, shard(2, 2, ["save"])),
    "the project's code": both(
        lambda b: b.describe_lane(refusal_codes=["locked"]),
        refusing("locked"),
        result("deny", refusal_code="locked"),
    ),
}
FAILED = {
    "error": lambda b: b.fail(),
    "in set-up": fail_in_setup,
    "twice": both(Handmade.fail, Handmade.retry),
    "flaky under fail_on_flaky": both(
        Handmade.retry, lambda b: b.describe_lane(fail_on_flaky=True)
    ),
    "the recording broke": both(Handmade.describe_lane, Handmade.break_recording),
    "a job": job(exit_status=2),
    "a job that was killed": job(exit_status=-9),
    "a job that timed out": job(exit_status=None),
    "a job whose records all pass": job(has_records=True, exit_status=1),
    "a record of a job that passes": both(Handmade.fail, job(has_records=True)),
    "oracle unmet": result(test_status="fail", passed_oracles=[]),
    "tree unreadable": both(Handmade.fail, lambda b: lose(b, "after", "state", "tree_unreadable")),
}


@pytest.mark.parametrize("change", VALID.values(), ids=VALID)
def test_valid(bundle, change):
    change(bundle)
    checked = validate_bundle(bundle.save())
    assert (checked.problems, checked.verdict) == ([], "pass")


@pytest.mark.parametrize("change", FAILED.values(), ids=FAILED)
def test_failed_with_valid_evidence(bundle, change):
    change(bundle)
    checked = validate_bundle(bundle.save())
    assert (checked.problems, checked.verdict) == ([], "fail")


@pytest.mark.parametrize(
    ("platform", "action", "before", "verdict"),
    [
        ("windows", {}, "target_minimized", "pass"),
        ("linux", {}, "target_minimized", "invalid"),
        ("windows", {"result_error": True}, "target_minimized", "invalid"),
        ("windows", {"tool": "click"}, "target_minimized", "invalid"),
        ("windows", {}, "capture_failed", "invalid"),
    ],
)
def test_the_one_excuse_for_missing_images(tmp_path, platform, action, before, verdict):
    bundle = Handmade(tmp_path / "lane", platform, "win32")
    rewrite(bundle.turn() / "action.json", **{"tool": "bring_to_front"} | action)
    lose(bundle, "before", "screenshot", before)
    lose(bundle, "after", "screenshot", "capture_failed")
    for name in ("before", "after", "screenshot"):
        (bundle.turn() / f"{name}.png").unlink()
    assert validate_bundle(bundle.save()).verdict == verdict
