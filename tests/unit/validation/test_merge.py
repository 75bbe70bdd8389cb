import shutil

import pytest
from support.bundles import SHA, Handmade

LANES = ["shared", "native", "capture"]


@pytest.fixture
def run(tmp_path):
    for lane in LANES:
        Handmade(tmp_path / "run" / f"archive-{lane}" / lane).describe_lane(LANES).save()
    return tmp_path / "run"


def replace_native(run, sha=SHA, **info):
    shutil.rmtree(run / "archive-native")
    return Handmade(run / "native", sha=sha).describe_lane(LANES, **info)


def test_bundles_at_any_depth_merge_with_links_that_open(run, command):
    assert command("report", run)[0] == 0
    summary = (run / "summary.md").read_text()
    assert "3 delivered, 3 refused, 0 failed, 0 skipped" in summary
    path = "archive-native/native/recordings/save-pid7-001/recording.mp4"
    assert f"[`{path}`]({path})" in summary
    assert (run / path).is_file()


def test_a_missing_lane_is_refused_by_name(run, command):
    shutil.rmtree(run / "archive-native")
    code, printed = command("report", run)
    assert code == 4
    assert 'lane "native" is missing' in printed
    assert 'lane "native" is missing' in (run / "summary.md").read_text()


def test_a_doubled_lane_is_refused_by_name(run, command):
    shutil.copytree(run / "archive-native/native", run / "renamed")
    code, printed = command("report", run)
    assert (code, 'lane "native" is there 2 times' in printed) == (4, True)


def test_a_lane_of_another_commit_is_refused_by_name(run, command):
    replace_native(run, sha="c" * 40).save()
    code, printed = command("report", run)
    assert (code, f'lane "native" ran at {"c" * 40}, not at {SHA}' in printed) == (4, True)


def test_the_worst_lane_decides_and_hides_no_other(run, command):
    native = replace_native(run)
    native.fail(message="wrong total")
    native.save()
    assert command("report", run)[0] == 1
    shutil.rmtree(run / "archive-shared")
    shared = Handmade(run / "shared").describe_lane(LANES)
    shared.drop_cells()
    shared.environment[0].update(status="error", message="no display")
    shared.save()
    code, printed = command("report", run)
    assert (code, "wrong total" in printed, "no display" in printed) == (3, True, True)


def test_one_dirty_or_diagnostic_lane_labels_the_whole(run, command):
    replace_native(run, dirty=True, dirty_paths=["main.c"], diagnostic=True).save()
    command("report", run)
    summary = (run / "summary.md").read_text()
    assert "dirty tree" in summary
    assert "main.c" in summary
    assert "diagnostic run" in summary


def test_with_a_pinned_sha_the_checkout_is_the_plan(project, command, tmp_path):
    lanes = tmp_path / "downloads"
    code, printed = command("report", lanes, "--sha", SHA, cwd=project.root)
    assert (code, 'lane "native" is missing' in printed) == (4, True)
    native = Handmade(lanes / "native")
    native.describe_lane().save()
    assert command("report", lanes, "--sha", SHA, cwd=project.root)[0] == 0
    assert command("report", lanes, "--sha", "c" * 40, cwd=project.root)[0] == 4
    native.describe_lane(diagnostic=True)
    code, printed = command("report", lanes, "--sha", SHA, cwd=project.root)
    assert (code, "only a diagnostic run" in printed) == (4, True)


def test_an_empty_folder_is_not_green(command, tmp_path):
    assert command("report", tmp_path)[0] == 4


def test_somebody_elses_summary_is_kept(run, command):
    (run / "summary.md").write_text("my notes")
    assert command("report", run)[0] == 2
    assert (run / "summary.md").read_text() == "my notes"


def test_another_tools_results_are_no_bundle(run, command):
    (run / "ml").mkdir()
    (run / "ml/results.jsonl").write_text('{"accuracy": 1}')
    (run / "ml/summary.md").write_text("my notes")
    assert command("report", run)[0] == 0
    assert (run / "ml/summary.md").read_text() == "my notes"


def test_validating_a_whole_run_points_to_report(run, command):
    code, printed = command("validate", run / "archive-native")
    assert (code, "desklane report" in printed) == (2, True)
