"""The recorder's socket, and the example that uses it."""

import json
import shutil
import sys

import pytest
from support.projects import REPOSITORY


def test_the_c_example_is_green_and_red_when_it_expects_wrongly(new_project):
    project = new_project(None)
    ignored = shutil.ignore_patterns("runner", "artifacts", ".desklane")
    shutil.copytree(
        REPOSITORY / "examples/c-runner", project.root, ignore=ignored, dirs_exist_ok=True
    )
    project.commit()
    done = project.desklane("e2e")
    assert (done.returncode, "2 delivered" in done.output) == (0, True), done.output
    assert "warning" not in done.output.lower()
    last = project.recording("calc-multiply") / "turn-00004"
    assert '"42"' not in (last / "before_state.json").read_text()
    assert '"42"' in (last / "after_state.json").read_text()
    assert (last / "before.png").read_bytes() != (last / "after.png").read_bytes()
    assert json.loads((last / "action.json").read_text())["arguments"]["button"] == "="

    source = project.root / "runner.c"
    source.write_text(source.read_text().replace('"42"', '"43"'))
    for flags in (["--cell", "*multiply"], ["--last-failed"]):
        done = project.desklane("lane", "native", *flags)
        assert done.returncode == 1, done.output
        assert "expected 43, but it shows 42" in done.output
        assert list(project.results()) == ["calc-multiply"]
    assert project.leftovers() == []


@pytest.fixture(scope="module")
def misused(new_project):
    command = [sys.executable, str(REPOSITORY / "tests/support/recorder_client.py")]
    project = new_project(f'name = "calc"\n[lanes.native]\ncommand = {json.dumps(command)}')
    project.done = project.desklane("e2e")
    assert (project.bundle() / "replies.json").exists(), project.done.output
    project.replies = json.loads((project.bundle() / "replies.json").read_text())
    return project


ERRORS = {
    "garbage": ("bad_request", "the line"),
    "list": ("bad_request", "not a JSON object"),
    "version": ("bad_request", "reads desklane-recorder/v1"),
    "typo": ("bad_request", 'did you mean "start"'),
    "long": ("bad_request", "is over 1048576 bytes"),
    "path": ("bad_request", "cell_id"),
    "foreign": ("bad_request", "didn't start it"),
    "no point": ("bad_request", "needs its click_point"),
    "far point": ("bad_request", "in screen pixels"),
    "windows": ("out_of_order", "call start first"),
    "early turn": ("out_of_order", "call start first"),
    "twice": ("out_of_order", "stop that first"),
    "early end": ("out_of_order", "call begin_turn first"),
    "nested": ("out_of_order", "call end_turn first"),
    "early stop": ("out_of_order", "call end_turn first"),
    "no window": ("failed", "showed no window in 0.1 s"),
}


@pytest.mark.parametrize("name", ERRORS)
def test_a_wrong_call_gets_a_clear_reply(misused, name):
    reply, (code, words) = misused.replies[name], ERRORS[name]
    assert (reply["ok"], reply["code"]) == (False, code)
    assert words in reply["message"]


def test_misuse_leaves_the_evidence_valid(misused):
    verdict = json.loads(misused.desklane("validate", misused.bundle(), "--format=json").stdout)
    assert (verdict["problems"], verdict["delivered"], verdict["failed"]) == ([], 1, 2)
    assert misused.done.returncode == 1
    assert len(list(misused.recording("good").glob("turn-*"))) == 2
    (excuse,) = misused.bundle().glob("recordings/left-*/recording-error.txt")
    assert "hung up" in excuse.read_text()
    assert misused.replies["mode"] == "700"
    assert misused.leftovers() == []
