"""Changes to a bundle `b` that make it meet or break one rule of validation."""

import shutil

from support.bundles import CAPTURED, Handmade, clip_bytes, rewrite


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
