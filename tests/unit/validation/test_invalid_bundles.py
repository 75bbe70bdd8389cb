"""Bundles that break a rule of validation, by the code of the problem that they get."""

import json

import pytest
from support.bundle_changes import (
    COUNTED,
    UNDISPATCHED,
    add_clip,
    attempt,
    both,
    environment,
    fail_in_setup,
    job,
    link,
    link_outside,
    lose,
    refuse_click,
    refusing,
    remove,
    remove_turns,
    result,
    session,
    shard,
    stall,
    swap_evidence,
    video,
)
from support.bundles import GUARDS, Handmade, clip_bytes, rewrite

INVALID = {
    "environment_missing": [lambda b: b.environment.clear()],
    "environment_conflict": [
        lambda b: b.environment.append(b.environment[0] | {"source_sha": "c" * 40}),
        lambda b: b.environment.append(b.environment[0] | {"status": "error"}),
        lambda b: b.describe_lane(source_sha="c" * 40),
    ],
    "bad_sha": [environment(source_sha=sha) for sha in ("main", "abab", "z" * 40, "a" * 40 + "\n")],
    "other_platform": [
        lambda b: b.declare(platform="macos"),
        lambda b: b.declare(display_server="wayland"),
    ],
    "cells_after_error": [environment(status="error")],
    "no_cells": [
        Handmade.drop_cells,
        both(Handmade.skip, lambda b: b.skip("deny")),
        both(job(has_records=True), Handmade.drop_cells),
        both(Handmade.drop_cells, shard(2, 2, [])),
        both(Handmade.drop_cells, shard(2, 2, ["save", "deny"])),
    ],
    "cells_in_job": [lambda b: b.describe_lane(job={"command": ["x"], "exit_status": 0})],
    "cell_unplanned": [shard(1, 2, ["save", "open"])],
    "shard_conflict": [shard(3, 2, ["save", "deny"]), shard(1, 10**12, ["save", "deny"])],
    "attempts_inconsistent": [
        both(Handmade.retry, result(flaky=None)),
        both(Handmade.retry, attempt(1, test_status="fail")),
        both(Handmade.retry, Handmade.skip, result(flaky=None)),
        result(flaky=True),
    ],
    "video_gap": [
        both(Handmade.describe_lane, stall(3001)),
        both(job(), stall(9000, lambda b: b.folder / "job")),
    ],
    "too_few_cells": [lambda b: b.describe_lane(min_cells=3)],
    "forbidden_skip": [both(Handmade.skip, lambda b: b.describe_lane(forbid_skips=True))],
    "lane_unfinished": [lambda b: b.describe_lane(finished=False)],
    "lane_error": [lambda b: b.describe_lane(errors=["HEAD moved"])],
    "duplicate_case": [lambda b: b.cases.append(b.cases[0]), lambda b: b.add("SAVE")],
    "duplicate_result": [lambda b: b.results.append(b.results[0])],
    "missing_result": [lambda b: b.results.pop()],
    "undeclared_result": [lambda b: b.cases.pop()],
    "contract_changed": [result(scope="desktop"), result(harness="other")],
    "contract_ill_formed": [
        lambda b: b.declare(oracles=[]),
        lambda b: b.declare(cell_id="a/b"),
        lambda b: b.declare(cell_id="x" * 200),
        lambda b: b.declare("deny", delivery="foreground"),
        lambda b: b.declare("deny", oracles=GUARDS[:2]),
        refusing(),
        refusing("background_occluded", "made_up"),
    ],
    "wrong_status": [
        result(passed_oracles=[]),
        result(observed_behavior="no_effect"),
        result(test_status="fail"),
        result(test_status="skip", message="why"),
        result(test_status="environment_error"),
        result(refusal_code="background_occluded"),
        result("deny", refusal_code="background_unavailable"),
        result("deny", refusal_code="background_occluded_now"),
        result("deny", observed_behavior="delivered", refusal_code=None),
        lambda b: b.skip(message=" "),
    ],
    "unreadable_line": [
        result(schema="cua-e2e-result/v3"),
        result(schema=None),
        result(duration_ms=-1),
        result(duration_ms=10**400),
        result(test_status="PASS"),
        result(message="x" * 2**20),
        lambda b: b.declare(oracles=["vibes"]),
        lambda b: b.results.append([1]),
        lambda b: (b.recording() / "cursor.jsonl").write_text('{"t_ms": 0, "x"'),
    ],
    "unreadable_file": [
        both(job(), lambda b: (b.folder / "job/recording.mp4").write_bytes(clip_bytes()[:-9])),
        lambda b: (b.recording() / "recording.mp4").write_bytes(clip_bytes()[:-9]),
        lambda b: (b.recording() / "recording.mp4").write_bytes(b""),
        lambda b: (b.recording() / "session.json").write_text('{"schema_version": 2}'),
        lambda b: (b.turn() / "before.png").write_text("png"),
        lambda b: (b.turn() / "app_state.json").write_text("null"),
        lambda b: (b.turn() / "after_state.json").write_text("[" * 999 + "]" * 999),
        lambda b: rewrite(b.turn() / "evidence.json", schema="cua-turn-evidence/v2"),
        lambda b: rewrite(b.recording() / "trajectory.json", hosted_runner_console={"status": "?"}),
        both(Handmade.describe_lane, session(cursor={"sample_count": 2})),
        lambda b: b.describe_lane(schema="desklane-lane/v2"),
        video(lambda b: "a\0b/recording.mp4"),
    ],
    "missing_file": [
        job(log=None),
        both(job(), remove("job/job.log")),
        both(job(), remove("job/trajectory.json")),
        both(Handmade.retry, remove("recordings/save-pid7-000/turn-00001/after.png")),
        both(
            Handmade.retry,
            attempt(0, failure={"schema": "desklane-failure/v1", "logs": {"test": "x"}}),
        ),
        lambda b: lose(b, "after", "screenshot", "capture_failed"),
        lambda b: lose(b, "before", "state", "tree_unreadable"),
        both(Handmade.fail, lambda b: lose(b, "after", "screenshot", "capture_failed")),
        lambda b: refuse_click(b, UNDISPATCHED),
        lambda b: b.result()["evidence"].update(log="gone.log"),
        lambda b: b.result()["evidence"].update(screenshot="gone.png"),
        both(fail_in_setup, lambda b: (b.recording() / "recording-error.txt").unlink()),
    ],
    "turn_inconsistent": [
        lambda b: refuse_click(b, UNDISPATCHED, click_point=None),
        lambda b: rewrite(b.turn() / "action.json", click_point=None),
    ],
    "turn_missing": [
        remove_turns,
        lambda b: b.turn().rename(b.recording() / "turn-00002"),
        session(turn_count=2),
    ],
    "video_missing": [
        job(video=None),
        both(Handmade.retry, attempt(0, evidence={})),
        session(video={"present": False}),
        result(evidence={}),
        both(Handmade.fail, result(evidence={})),
    ],
    "video_incomplete": [session(video={"frame_count": 11})],
    "video_not_finalized": [
        lambda b: b.set_times(status="started"),
        both(lambda b: b.set_times(status="started"), job()),
    ],
    "impossible_times": [
        lambda b: rewrite(b.turn() / "action.json", t_start_ms_from_session_start=100),
        both(COUNTED, lambda b: rewrite(b.turn() / "action.json", t_ms_from_session_start=9000)),
        both(COUNTED, lambda b: b.set_times(times=(5000, 5250, 999_000))),
        *(
            lambda b, times=times: b.set_times(times=times)
            for times in [
                (5000, 5300, 5200),
                (5000, 4000, 6000),
                (5000, 5100, 6000),
                (1, 300, None),
            ]
        ),
        lambda b: rewrite(
            b.turn() / "action.json", t_start_ms_from_session_start=900, t_ms_from_session_start=300
        ),
    ],
    "recording_error": [lambda b: (b.recording() / "recording-error.txt").write_text("oops")],
    "evidence_outside_bundle": [
        video(lambda b: str(b.recording() / "recording.mp4")),
        video(lambda b: "../native/recordings/save-pid7-001/recording.mp4"),
        video(lambda b: "..\\elsewhere\\recording.mp4"),
        video(lambda b: "C:\\clips\\recording.mp4"),
        lambda b: link_outside(b, b.recording() / "recording.mp4"),
        lambda b: link_outside(b, b.turn() / "after.png"),
        lambda b: b.result()["evidence"].update(log="/etc/passwd"),
    ],
    "evidence_shared": [
        job(has_records=True, video="recordings/save-pid7-001/recording.mp4", trajectory=None),
        both(Handmade.retry, lambda b: attempt(0, evidence=b.result()["evidence"])(b)),
        lambda b: b.result("deny").update(evidence=b.result()["evidence"]),
        lambda b: link(b.recording("deny") / "recording.mp4", b.recording() / "recording.mp4"),
        lambda b: link(b.turn("deny"), b.turn()),
        both(
            lambda b: b.recording().rename(b.folder / "recordings/environment-preflight-1"),
            video(lambda b: "recordings/environment-preflight-1/recording.mp4"),
        ),
    ],
    "evidence_mismatched": [
        swap_evidence,
        lambda b: b.result()["evidence"].update(trajectory="recordings/x/trajectory.json"),
    ],
    "orphan_clip": [
        lambda b: add_clip(b, "stray-pid7-009"),
        lambda b: (b.folder / "stray.MP4").write_bytes(clip_bytes()),
    ],
}


@pytest.mark.parametrize(
    ("code", "change"),
    [
        pytest.param(code, change, id=f"{code}-{index}")
        for code, changes in INVALID.items()
        for index, change in enumerate(changes)
    ],
)
def test_invalid(bundle, command, code, change):
    change(bundle)
    status, printed = command("validate", bundle.save(), "--format", "json")
    report = json.loads(printed)
    assert (status, report["verdict"]) == (4, "invalid")
    assert code in [problem["code"] for problem in report["problems"]]
    assert code in (bundle.folder / "summary.md").read_text()
