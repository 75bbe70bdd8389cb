"""The validate task as a whole: damage anywhere, its output, and the files that it writes."""

import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from desklane.validation.validate import validate_bundle


def test_losing_any_file_is_noticed_and_named(bundle):
    folder = bundle.describe_lane().save()
    files = [p for p in sorted(folder.rglob("*")) if p.is_file() and p.name != "lane.json"]
    assert len(files) == 29
    for path in files:
        data = path.read_bytes()
        path.unlink()
        assert any(path.name in p.message for p in validate_bundle(folder).problems), path
        path.write_bytes(data)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.data())
def test_cutting_any_file_short_is_invalid(bundle, data):
    folder = bundle.describe_lane().save()
    path = data.draw(st.sampled_from([p for p in sorted(folder.rglob("*")) if p.is_file()]))
    whole = path.read_bytes()
    path.write_bytes(whole[: data.draw(st.integers(1, len(whole) - 2))])
    try:
        assert validate_bundle(folder).verdict == "invalid"
    finally:
        path.write_bytes(whole)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.data())
def test_no_change_to_a_result_alone_passes_or_raises(bundle, command, data):
    free = {"duration_ms", "message"}
    name = data.draw(st.sampled_from(sorted(bundle.result().keys() - free)))
    original = bundle.result()[name]
    paths = st.dictionaries(st.sampled_from(["video", "trajectory", "log"]), st.text())
    other = st.none() | st.integers() | st.text(st.characters()) | st.lists(st.text()) | paths
    changed = bundle.results[0]
    changed[name] = data.draw(other.filter(lambda value: value != original))
    try:
        assert command("validate", bundle.save())[0] == 4
    finally:
        changed[name] = original


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_by_windows_tools_read_as_clean(bundle, encoding):
    folder = bundle.describe_lane().save()
    for path in folder.rglob("*.json*"):
        path.write_bytes(f"\r\n{path.read_text()}\n".replace("\n", "\r\n").encode(encoding))
    validated = validate_bundle(folder)
    assert (validated.problems, validated.counts) == ([], {"delivered": 1, "refused": 1})


def test_json_has_four_counts_and_every_problem(bundle, command):
    for cell_id in ("broken", "skipped", "blind", "mute"):
        bundle.add(cell_id)
    bundle.fail("broken")
    bundle.skip("skipped")
    (bundle.turn("blind") / "before.png").unlink()
    bundle.set_times("mute", "started")
    report = json.loads(command("validate", bundle.save(), "--format=json")[1])
    assert [report[name] for name in ("delivered", "refused", "failed", "skipped")] == [3, 1, 1, 1]
    assert [(p["code"], p["cell_id"]) for p in report["problems"]] == [
        ("missing_file", "blind"),
        ("video_not_finalized", "mute"),
    ]


def test_an_environment_error_exits_3_with_its_cause(bundle, command):
    bundle.drop_cells()
    bundle.environment[0].update(status="error", message="no display")
    code, printed = command("validate", bundle.save())
    assert (code, "no display" in printed) == (3, True)


def test_a_delivered_refusal_asks_for_contract_review(bundle, command):
    bundle.result("deny").update(test_status="fail", observed_behavior="delivered")
    code, printed = command("validate", bundle.save())
    assert code == 1
    assert "contract review" in printed
    assert "contract review" in (bundle.folder / "summary.md").read_text()


def test_it_needs_no_config_git_or_other_program(bundle, new_project):
    done = new_project(None).desklane("validate", bundle.save(), PATH="/nonexistent")
    assert done.returncode == 0, done.output


def test_a_summary_that_is_a_link_is_not_written_through(bundle, command, tmp_path):
    (tmp_path / "precious").write_text("mine")
    (bundle.folder / "summary.md").symlink_to(tmp_path / "precious")
    assert command("validate", bundle.save())[0] == 0
    assert (tmp_path / "precious").read_text() == "mine"


def test_a_folder_that_is_no_bundle_keeps_its_summary(command, tmp_path):
    (tmp_path / "summary.md").write_text("mine")
    assert command("validate", tmp_path)[0] == 4
    assert (tmp_path / "summary.md").read_text() == "mine"


@pytest.mark.parametrize("task", ["validate", "report", "upload"])
def test_a_summary_that_is_not_ours_stays(bundle, command, tmp_path, task):
    (bundle.folder / "summary.md").write_text("mine")
    bundle.save()
    for _ in range(2):
        code, printed = command(task, bundle.folder)
        assert (code, "summary.md is not desklane's" in printed) == (0, True)
    folders = [bundle.folder, *tmp_path.glob(".desklane/uploads/*/")]
    for folder in folders:
        summaries = {path.name: path.read_text() for path in folder.glob("summary*")}
        assert (summaries.pop("summary.md"), list(summaries)) == ("mine", ["summary-2.md"])
        assert "passed" in summaries["summary-2.md"]
    assert len(folders) == (2 if task == "upload" else 1)


def test_a_report_without_its_bundles_is_not_replaced(bundle, command, tmp_path):
    command("report", bundle.save().parent)
    page = (tmp_path / "report.html").read_text()
    shutil.rmtree(bundle.folder)
    assert command("report", tmp_path)[0] == 4
    assert (tmp_path / "report.html").read_text() == page
