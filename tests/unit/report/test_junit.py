"""junit.xml as a public reader sees it, and where the reports may be written."""

import errno
import re

import pytest
from junitparser import Error, Failure, JUnitXml, Properties, Skipped
from support.bundles import SHA
from support.failures import DEFUSED, HOSTILE, add_capture

from desklane.errors import UsageError
from desklane.report.render import write_reports
from desklane.run.run_folder import clear_earlier_run
from desklane.validation.merge import merge
from desklane.validation.validate import validate_bundle


def read_cases(folder):
    xml = JUnitXml.fromfile(str(folder / "junit.xml"))
    written = (xml.tests, xml.failures, xml.errors, xml.skipped)
    xml.update_statistics()
    assert written == (xml.tests, xml.failures, xml.errors, xml.skipped)
    return {case.name: case for suite in xml for case in suite}


def properties(case):
    return {each.name: each.value for each in case.child(Properties)}


def attachments(case):
    return re.findall(r"\[\[ATTACHMENT\|(.+?)\]\]", case.system_out or "")


def test_each_outcome_and_its_evidence(bundle, command, tmp_path):
    bundle.add("print")
    bundle.skip("print")
    bundle.fail(message="the disk is full\n  at: line 12")
    add_capture(bundle)
    bundle.describe_lane().save()
    code, printed = command("report", tmp_path)
    assert (code, printed.splitlines()[-1]) == (1, "report: report.html")
    cases = read_cases(tmp_path)
    outcomes = {name: [type(each) for each in case.result] for name, case in cases.items()}
    assert outcomes == {"save": [Failure], "deny": [], "print": [Skipped]}
    save = cases["save"]
    assert (save.classname, save.time, save.result[0].message) == (
        "native",
        0.9,
        "the disk is full",
    )
    assert "at: line 12" in save.result[0].text
    assert properties(save)["rerun"] == "desklane lane native --cell save --keep-report"
    assert properties(cases["deny"])["refusal_code"] == "background_occluded"
    kinds = ["screenshot", "video", "trajectory", "test_log", "driver_log"]
    assert attachments(save) == [properties(save)[kind] for kind in kinds]
    assert all((tmp_path / path).is_file() for path in attachments(save))


def not_ready(bundle):
    bundle.drop_cells()
    bundle.environment[0].update(status="error", message="no Xvfb")


def cell_not_ready(bundle):
    bundle.fail(message="no printer daemon")
    bundle.result().update(test_status="environment_error")


def forbidden_skip(bundle):
    bundle.skip()
    bundle.describe_lane(forbid_skips=True)


@pytest.mark.parametrize(
    ("spoil", "name", "cause"),
    [
        (not_ready, "(environment)", "no Xvfb"),
        (cell_not_ready, "save", "no printer daemon"),
        (forbidden_skip, "save", "forbidden_skip"),
        (lambda b: (b.recording() / "recording.mp4").unlink(), "save", "missing_file"),
        (lambda b: b.results.pop(), "(evidence)", "missing_result"),
        (lambda b: b.describe_lane(finished=False), "(evidence)", "lane_unfinished"),
        (lambda b: b.describe_lane(["native", "web"]), 'lane "web" is missing on linux', "web"),
    ],
)
def test_it_is_never_green_when_the_run_is_not(spoil, name, cause, bundle, command, tmp_path):
    spoil(bundle)
    bundle.save()
    assert command("report", tmp_path)[0] in (3, 4)
    (outcome,) = read_cases(tmp_path)[name].result
    assert isinstance(outcome, Error)
    assert cause in outcome.text


def test_a_run_with_no_bundle_is_an_error(command, tmp_path):
    command("report", tmp_path)
    assert [case.result[0].type for case in read_cases(tmp_path).values()] == ["no_bundles"]


def test_hostile_text_stays_text(bundle, command, tmp_path):
    bundle.fail(message=HOSTILE)
    add_capture(bundle)
    bundle.result().update(node_id=HOSTILE)
    bundle.declare("deny", cell_id=HOSTILE)
    bundle.save()
    command("report", tmp_path)
    cases = read_cases(tmp_path)
    assert cases["save"].result[0].text.startswith(DEFUSED)
    assert "\n::error::forged\n##[error]forged\n" in cases["save"].result[0].text
    assert any(name.startswith(DEFUSED) for name in cases)
    assert not any("elsewhere" in path for case in cases.values() for path in attachments(case))
    assert not re.search(r"^\s*::|##\[", (tmp_path / "junit.xml").read_text(), re.M)


def test_nothing_outside_the_bundle_is_attached(bundle, command, tmp_path):
    (tmp_path / "private.txt").write_text("mine")
    (bundle.folder / "link.log").symlink_to(tmp_path / "private.txt")
    bundle.fail()
    failure = add_capture(bundle)
    failure["screenshot_path"] = str(tmp_path / "private.txt")
    failure["logs"] = {"test": "../private.txt", "driver": "link.log"}
    bundle.save()
    command("report", tmp_path)
    names = [path.rpartition("/")[2] for path in attachments(read_cases(tmp_path)["save"])]
    assert names == ["recording.mp4", "trajectory.json"]


def test_reports_for_an_upload_say_what_it_leaves_out(bundle, tmp_path):
    run, into = merge([validate_bundle(bundle.save())]), tmp_path / "staged"
    written = write_reports(
        run, tmp_path, into=into, omitted=[("native", "deny")], base_url="https://b.invalid/a b/"
    )
    assert set(written) == {path for path in into.rglob("*") if path.is_file()}
    assert not any("deny-pid7" in path.read_text() for path in written)
    for name in ("summary.md", "junit.xml", "report.html"):
        assert "leaves out the recordings of clean passes (1 cell)" in (into / name).read_text()
    video = "native/recordings/save-pid7-001/recording.mp4"
    assert f"(https://b.invalid/a%20b/{video})" in (into / "summary.md").read_text()
    assert attachments(read_cases(into)["save"])[0] == video


@pytest.mark.parametrize("name", ["report.html", "junit.xml", "_report"])
def test_somebody_elses_file_is_kept(name, bundle, command, tmp_path):
    bundle.save()
    for folder in (tmp_path, bundle.folder):
        (folder / name).write_text("mine")
    code, printed = command("report", tmp_path)
    assert (code, f"{name} is in the way" in printed) == (2, True)
    with pytest.raises(UsageError, match=name):
        clear_earlier_run(tmp_path, [])
    # Another tool's bundle may well have one, and still gets its verdict.
    code, printed = command("report", bundle.folder)
    assert (code, f"{name} is not desklane's" in printed) == (0, True)
    assert [(folder / name).read_text() for folder in (tmp_path, bundle.folder)] == ["mine"] * 2


def test_stale_reports_go_and_nothing_else(bundle, command, tmp_path):
    bundle.save()
    command("report", tmp_path)
    (tmp_path / "_report/mine.js").write_text("mine")
    bundle.fail()
    bundle.save()
    command("report", tmp_path)
    assert len(list(tmp_path.glob("_report/*"))) == 3
    clear_earlier_run(tmp_path, [])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["_report", "native"]
    assert [path.name for path in tmp_path.glob("_report/*")] == ["mine.js"]


def test_a_lanes_own_reports_follow_its_verdict(bundle, command, tmp_path):
    command("validate", bundle.save())
    command("report", tmp_path)
    assert not (bundle.folder / "junit.xml").exists()
    command("report", bundle.folder)
    (bundle.recording() / "recording.mp4").unlink()
    command("report", tmp_path)
    assert not read_cases(bundle.folder)["save"].is_passed


def test_reports_are_no_dirt(bundle, command, project):
    bundle.describe_lane().save().rename(project.root / "native")
    project.commit()
    command("report", project.root)
    assert (project.root / "_report").is_dir()
    code, printed = command("resolve", cwd=project.root)
    assert (code, "dirty" in printed) == (0, False)


def test_a_read_only_folder_still_gets_its_verdict(bundle, command, tmp_path, monkeypatch):
    def refuse(path, _):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    bundle.fail()
    bundle.save()
    # Permissions don't stop root, which CI may be.
    monkeypatch.setattr("pathlib.Path.replace", refuse)
    code, printed = command("report", tmp_path)
    assert (code, SHA in printed, "no report was written" in printed) == (1, True, True)
