"""A red gate is red from the bundle's files alone, in every report."""

import json
import shutil

import pytest
from junitparser import JUnitXml
from support.models import model_server  # noqa: F401
from support.projects import REPOSITORY
from support.screens import answer, by_model, drawn, put

from desklane.records.jsonfiles import read_record
from desklane.records.vision import CachedAnswer, Sidecar


@pytest.fixture
def gated(bundle, command, model_server):  # noqa: F811
    def make(reply, **sidecar):
        model_server.replies = [reply]
        put(bundle.folder / "captures", "home-light", cell_id="save", **sidecar)
        command("judge", bundle.folder / "captures", *by_model(model_server))
        return bundle.describe_lane(gated_captures=1).save()

    return make


def validated(command, folder):
    code, printed = command("validate", folder, "--format", "json")
    report = json.loads(printed)
    return code, report["vision"], [problem["code"] for problem in report["problems"]]


@pytest.mark.parametrize(
    ("reply", "verdict", "code"),
    [
        (answer(), "PASS", 0),
        (answer(False, 0.5), "WARN", 0),
        (answer(False, 0.9), "FAIL", 1),
        ("", "ERROR", 3),
    ],
)
def test_every_report_has_the_verdict(gated, command, reply, verdict, code):
    folder = gated(reply)
    assert validated(command, folder) == (code, verdict, [])
    assert command("report", folder.parent)[0] == code
    assert f"{verdict} | `home-light` in `native`" in (folder.parent / "summary.md").read_text()
    junit = JUnitXml.fromfile(str(folder.parent / "junit.xml"))
    assert (junit.failures, junit.errors) == (code == 1, code == 3)
    assert len(json.loads(command("results", folder, "--failed")[1])["problems"]) == bool(code)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


HARMS = {
    "no report": (lambda f: (f / "vision-report.json").unlink(), "vision_missing"),
    "no folder": (shutil.rmtree, "vision_missing"),
    "no image": (lambda f: (f / "home-light.png").unlink(), "missing_file"),
    "a later capture": (lambda f: put(f, "late"), "capture_unjudged"),
    "a later JPEG": (lambda f: drawn().save(f / "late.JPG"), "capture_unjudged"),
    "a later folder": (lambda f: put(f / "deep", "late"), "capture_unjudged"),
    "another image": (lambda f: put(f, "home-light", drawn([])), "capture_unjudged"),
    "another sidecar": (lambda f: edit(f / "home-light.json", "boom", ""), "capture_unjudged"),
    "a kinder verdict": (lambda f: edit(f / "vision-report.json", "FAIL", "PASS"), "wrong_verdict"),
    "a later version": (lambda f: edit(f / "vision-report.json", "/v1", "/v2"), "unreadable_file"),
}


@pytest.mark.parametrize("name", HARMS)
def test_a_report_that_doesnt_fit_its_files_is_invalid(gated, command, name):
    (harm, problem), folder = HARMS[name], gated(answer(), consoleErrors=["boom"])
    harm(folder / "captures")
    code, _, problems = validated(command, folder)
    assert (code, problems) == (4, [problem])


def test_a_verdict_on_any_image_in_a_subfolder_is_valid(gated, bundle, command):
    deep = put(bundle.folder / "captures/deep", "other", expectation="a form")
    drawn().save(deep / "other.webp")
    assert validated(command, gated(answer())) == (0, "PASS", [])


def test_with_the_gate_off_captures_need_no_verdict(bundle, command):
    put(bundle.folder / "captures", "home-light")
    assert validated(command, bundle.describe_lane().save()) == (0, None, [])


def test_an_upload_of_failures_keeps_the_cell_of_a_red_capture(gated, command, tmp_path):
    folder = gated(answer(False, 0.9, region=[0, 0, 0.5, 0.5]))
    assert command("upload", folder, "--to", tmp_path / "up", "--only-failed")[0] == 0
    (upload,) = (tmp_path / "up").glob("*/")
    assert [path.name for path in (upload / "recordings").iterdir()] == ["save-pid7-001"]
    assert json.loads((upload / "manifest.json").read_text())["verdict"] == "fail"
    marked = "captures/vision-marked/1-home-light.marked.png"
    assert (upload / marked).is_file()
    assert f"![`{marked}`]({marked})" in (upload / "summary.md").read_text()


def test_the_stored_sample_still_opens(bundle, command):
    sample = REPOSITORY / "tests/samples/vision-v1"
    shutil.copytree(sample / "captures", bundle.folder / "captures")
    assert validated(command, bundle.describe_lane(gated_captures=1).save()) == (1, "FAIL", [])
    assert read_record(sample / "captures/home-light.json", Sidecar).tree.name == "shop"
    cached = read_record(sample / "cached-answer.json", CachedAnswer)
    assert cached.dimensions["no_error_state"].fails_from(0.9)
