"""Each rule of validation: bundles that meet it, and bundles that break it."""

import json
import shutil

import pytest
from support.bundles import CAPTURED, GUARDS, Handmade, clip_bytes, rewrite

from desklane.validation.validate import validate_bundle


def refuse_click(b, classification, **action):
    (b.turn() / "click.png").unlink()
    click = {"status": "not_applicable", "classification": classification}
    rewrite(b.turn() / "evidence.json", click=click)
    rewrite(b.turn() / "action.json", result_error=True, **action)


def lose(b, phase, part, classification):
    lost = {"status": "unavailable", "classification": classification}
    shown = {"state": CAPTURED, "screenshot": CAPTURED} | {part: lost}
    rewrite(b.turn() / "evidence.json", **{phase: shown})


def fail_in_setup(b):
    shutil.rmtree(b.turn())
    (b.recording() / "recording.mp4").unlink()
    (b.recording() / "recording-error.txt").write_text("no window")
    del b.result()["evidence"]["video"]
    b.fail()


def link(path, target):
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    path.symlink_to(target)


def link_outside(b, path):
    link(path, shutil.copy(path, b.folder.parent))


def add_clip(b, name):
    return shutil.copytree(b.recording(), b.folder / "recordings" / name)


def add_attempt(b):
    add_clip(b, "save-pid7-002")
    b.result()["attempts"] = [
        {"evidence": {"video": "recordings/save-pid7-002/recording.mp4"}},
        {"evidence": b.result()["evidence"]},
    ]


def use_backslashes(b):
    evidence = b.result()["evidence"]
    evidence.update({name: path.replace("/", "\\") for name, path in evidence.items()})


def both(*changes):
    return lambda b: [change(b) for change in changes]


def result(cell_id="save", **fields):
    return lambda b: b.result(cell_id).update(fields)


def video(path):
    return lambda b: b.result()["evidence"].update(video=path(b), trajectory=None)


def environment(**fields):
    return lambda b: b.environment[0].update(fields)


def refusing(*codes):
    return lambda b: b.declare("deny", expected_behavior={"kind": "refuse", "allowed_codes": codes})


def session(**fields):
    return lambda b: rewrite(b.recording() / "session.json", **fields)


def swap_evidence(b):
    save, deny = b.results
    save["evidence"], deny["evidence"] = deny["evidence"], save["evidence"]


def remove_turns(b):
    shutil.rmtree(b.turn())


def job(**fields):
    return lambda b: b.run_job(**fields)


def attempt(index, **fields):
    return lambda b: b.result()["attempts"][index].update(fields)


def stall(ms, folder=Handmade.recording):
    def change(b):
        late = f"setpts=N*100+gte(N\\,5)*{ms - 100}"
        timing = (
            "-vf",
            f"settb=1/1000,{late}",
            "-vsync",
            "passthrough",
            "-enc_time_base",
            "1:1000",
        )
        (folder(b) / "recording.mp4").write_bytes(clip_bytes(*timing))

    return change


def remove(name):
    return lambda b: (b.folder / name).unlink()


def shard(index, count, planned, **fields):
    part = {"index": index, "count": count, "planned": planned}
    return lambda b: b.describe_lane(shard=part, **fields)


UNRESOLVED, UNDISPATCHED = (
    "action_refused_before_target_resolution",
    "action_refused_before_dispatch",
)
COUNTED = session(video={"frame_count": 10})
REFUSED = {"effect": "refused"}

SOUND = {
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


@pytest.mark.parametrize("change", SOUND.values(), ids=SOUND)
def test_sound(bundle, change):
    change(bundle)
    judged = validate_bundle(bundle.save())
    assert (judged.problems, judged.verdict) == ([], "pass")


@pytest.mark.parametrize("change", FAILED.values(), ids=FAILED)
def test_failed_with_valid_evidence(bundle, change):
    change(bundle)
    judged = validate_bundle(bundle.save())
    assert (judged.problems, judged.verdict) == ([], "fail")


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
