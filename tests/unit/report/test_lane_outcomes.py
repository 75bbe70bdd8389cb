"""Jobs, flaky cells, broken recordings and lanes that gave up, as each report shows them."""

import json
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import pytest
from support.bundles import Handmade
from support.uploads import files_in, last_said

from desklane.github.workflow_commands import annotate
from desklane.records.rules import as_result
from desklane.report import terminal
from desklane.validation.validate import validate_bundle


@pytest.fixture
def report(bundle, command, capsys, monkeypatch, tmp_path):
    class Reports:
        def __init__(self):
            self.code, self.terminal = command("report", bundle.save().parent)
            self.summary = (tmp_path / "summary.md").read_text()
            self.junit = ElementTree.parse(tmp_path / "junit.xml").getroot()
            self.json = json.loads(command("validate", bundle.folder, "--format", "json")[1])
            self.red = self.results("--failed")
            monkeypatch.setenv("GITHUB_ACTIONS", "true")
            annotate([validate_bundle(bundle.folder)], PurePosixPath("app"))
            self.annotations = capsys.readouterr().out.splitlines()

        def results(self, *flags):
            return json.loads(command("results", tmp_path, *flags)[1])

        def counts(self):
            return [int(self.junit.get(name)) for name in ("tests", "failures", "errors")]

    return Reports


@pytest.mark.parametrize(
    ("status", "why"), [(0, ""), (3, "exited with status 3"), (None, "timed out")]
)
def test_a_job_is_outside_the_counts(bundle, report, command, tmp_path, status, why):
    bundle.run_job(exit_status=status)
    reports, failed = report(), int(status != 0)
    counts = (
        f"0 delivered, 0 refused, 0 failed, 0 skipped; 1 job {'failed' if failed else 'passed'}"
    )
    for text in (reports.terminal, reports.summary):
        for part in (counts, why, "npm test", "job/job.log", "job/recording.mp4"):
            assert part in text
    assert (reports.code, reports.counts()) == (failed, [1, failed, 0])
    assert (reports.json["failed"], reports.json["job"]) == (0, "fail" if failed else "pass")
    assert [why in line for line in reports.annotations] == [True] * failed
    assert (len(reports.red["tests"]), reports.red["problems"]) == (failed, [])
    job = reports.results("--test-id", "job:native", "--include-logs")
    assert (job["is_job"], job["exit_status"], job["problems"]) == (True, status, [])
    assert (job["logs"]["test"]["text"], Path(job["video_path"]).is_file()) == (
        "3 tests ran\n",
        True,
    )
    _, printed = command("upload", bundle.folder, "--to", "store", "--only-failed")
    assert "job/recording.mp4" in files_in(tmp_path / last_said("upload", printed))


def test_a_failed_command_makes_every_report_red_though_its_records_pass(bundle, report):
    bundle.run_job(has_records=True, exit_status=101)
    reports = report()
    assert (reports.code, reports.counts(), len(reports.annotations)) == (1, [3, 1, 0], 1)
    assert "1 delivered, 1 refused, 0 failed, 0 skipped; 1 job failed" in reports.summary
    assert [test["test_id"] for test in reports.red["tests"]] == ["job:native"]


@pytest.mark.parametrize("is_strict", [False, True])
def test_a_flaky_pass(bundle, report, is_strict):
    bundle.describe_lane(fail_on_flaky=is_strict).retry()
    reports = report()
    for text in (reports.terminal, reports.summary):
        for part in ("0 failed, 0 skipped; 1 flaky", "attempt 1: the dialog was late", "pid7-000"):
            assert part in text
        assert ("fail_on_flaky" in text) == is_strict
    assert (reports.code, reports.counts()) == (is_strict, [2, is_strict, 0])
    assert (reports.json["flaky"], reports.json["delivered"], len(reports.red["tests"])) == (
        1,
        1,
        is_strict,
    )
    assert reports.junit.find(".//flakyFailure").get("message") == "the dialog was late"
    (annotation,) = reports.annotations
    level = "error" if is_strict else "warning"
    assert annotation.startswith(f"::{level} file=app/test_x.py,line=3,title=save is flaky::")
    cell = reports.results("--test-id", "save")
    assert (cell["flaky"], [each["status"] for each in cell["attempts"]]) == (
        True,
        ["fail", "pass"],
    )
    assert cell["attempts"][0]["video_path"].endswith("save-pid7-000/recording.mp4")


def test_progress_shows_a_retry(bundle, capsys):
    bundle.retry()
    result = validate_bundle(bundle.save()).results[0]
    terminal.say_retry(as_result(result, result.attempts[0]), 1, 3)
    terminal.say_result(result, 1, 2)
    assert capsys.readouterr().out.splitlines() == [
        "  retrying save (0.0 s, attempt 1 of 3 failed): the dialog was late",
        "  [1/2] flaky     save (0.9 s, attempt 2)",
    ]


def test_a_lane_that_gave_up_is_one_failure(bundle, report):
    for cell_id in ("open", "print", "quit"):
        bundle.add(cell_id)
        bundle.abandon(cell_id)
    bundle.describe_lane(gave_up="three desktops died in a row")
    reports = report()
    for text in (reports.terminal, reports.summary):
        assert text.count("three desktops died") == 1
        assert "1 delivered, 1 refused, 0 failed, 0 skipped; 3 not run" in text
    assert (reports.code, reports.counts(), len(reports.annotations)) == (3, [3, 0, 1], 1)
    assert [reports.json[name] for name in ("verdict", "failed", "not_run")] == [
        "environment_error",
        0,
        3,
    ]
    assert (reports.red["tests"], len(reports.red["problems"])) == ([], 1)


def test_what_a_broken_recorder_left_is_linked(bundle, report):
    bundle.describe_lane().break_recording()
    reports = report()
    assert reports.code == 1
    video = reports.results("--test-id", "save")["video_path"]
    for text in (
        reports.terminal,
        reports.summary,
        reports.junit.find(".//system-out").text,
        video,
    ):
        assert "save-pid7-001/recording-partial.mkv" in text


def test_the_filters_and_the_look_are_shown(bundle, report):
    filters = {"cell_ids": ["save", "deny"], "repeat": 3, "pytest_arguments": ["-k", "a or b"]}
    appearance = {"screen": "800x600", "locale": "de_DE", "theme": "dark", "scale": 2}
    bundle.describe_lane(diagnostic=True, filters=filters, **appearance)
    reports = report()
    for part in ("only save, deny", "--repeat 3", "-- -k 'a or b'"):
        assert (part in reports.summary, part in reports.terminal) == (True, True)
    assert "800x600, de_DE, dark theme, scale 2" in reports.summary


def test_lanes_own_errors_come_first_and_what_github_would_drop_is_named(
    bundle, capsys, monkeypatch, tmp_path
):
    for number in range(12):
        bundle.add(f"cell{number:02}")
        bundle.fail(f"cell{number:02}")
    later = Handmade(tmp_path / "later").run_job(exit_status=3)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    annotate([validate_bundle(each.save()) for each in (bundle, later)], PurePosixPath())
    first, *cells, last = capsys.readouterr().out.splitlines()
    assert first.startswith("::error title=the job of lane later failed::")
    assert [line.split("::")[1] for line in cells] == [
        f"error title=cell{number:02} failed" for number in range(8)
    ]
    assert last.startswith("::error title=4 more errors::")
    assert last.split("%0A")[1:] == [f"cell{number:02} failed" for number in range(8, 12)]
