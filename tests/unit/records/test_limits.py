"""Each documented limit of the formats: what is within it is read, and what is past it is named."""

import json
import os

import pytest
import yaml
from PIL import Image
from support.bundles import clip_bytes
from support.failures import add_capture, widget

from desklane.validation.validate import validate_bundle


def only_problem(bundle):
    (problem,) = validate_bundle(bundle.save()).problems
    return problem.message


@pytest.mark.parametrize(
    ("name", "mebibytes"),
    [("recording.mp4", 4096), ("turn-00001/after.png", 256), ("turn-00001/app_state.json", 64)],
)
def test_a_file_that_is_too_large_is_refused_unread(bundle, name, mebibytes):
    os.truncate(bundle.recording() / name, mebibytes * 2**20 + 1)
    assert only_problem(bundle).endswith(f"{name} is too large: the limit is {mebibytes} MiB")


def test_too_many_pixels(bundle):
    Image.new("1", (8192, 8193)).save(bundle.turn() / "after.png", compress_level=1)
    assert "more than 67108864 pixels" in only_problem(bundle)


def test_a_frame_of_too_many_pixels(bundle, monkeypatch):
    monkeypatch.setattr("desklane.records.media.MAX_PIXELS", 128 * 64)
    (bundle.recording() / "recording.mp4").write_bytes(clip_bytes("-s", "256x64"))
    assert "more than 8192 pixels" in only_problem(bundle)


def test_a_flood_of_bad_lines_is_cut_off(bundle):
    (bundle.recording() / "cursor.jsonl").write_text("x\n" * 100_000)
    problems = validate_bundle(bundle.save()).problems
    assert (len(problems), "over 1000 lines" in problems[-1].message) == (1001, True)


@pytest.mark.parametrize(("levels", "code"), [(198, 1), (200, 4)])
def test_the_deepest_tree_reaches_every_report(bundle, command, levels, code):
    tree = widget("text", "innermost")
    for _ in range(levels - 1):
        tree = widget("group", "", tree)
    bundle.fail()
    add_capture(bundle)["widget_state"] = tree
    status, printed = command("report", bundle.save())
    assert (status, "the limit is 400 levels" in printed) == (code, code == 4)
    for format, load in {
        "json": json.loads,
        "yaml": lambda text: yaml.load(text, yaml.CSafeLoader),
    }.items():
        _, printed = command("results", bundle.folder, "--test-id", "save", "--format", format)
        assert ("innermost" in str(load(printed))) == (code == 1)
