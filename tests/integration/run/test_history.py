"""What later runs leave of earlier ones, and what --last-failed remembers."""

import json
import os
import re
import shlex
import shutil
from types import SimpleNamespace

import pytest
from support.bundles import Handmade
from support.projects import CALC, read_lines

from desklane.errors import UsageError
from desklane.run import history
from desklane.run.last_failed import FailureMemory
from desklane.system.filesystem import make_folder, replace_folder
from desklane.validation.validate import validate_bundle

CELLS = """
@pytest.mark.cell(app="calc")
@pytest.mark.parametrize("name", ["one", "two"])
def test_it(app, name):
    assert name in os.environ["MENDED"]
"""


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def runs(new_project):
    """A red e2e, the rerun that it prints for one cell, and then --last-failed."""
    project = new_project(CALC, CELLS)
    top = project.bundle().parent
    red = project.desklane("e2e", MENDED="")
    first = files_in(top)
    printed = re.search(r"rerun: desklane (.*-one .*)", red.stdout)[1]
    rerun = project.desklane(*shlex.split(printed), MENDED="one")
    after_rerun = files_in(top)
    answer = json.loads(project.desklane("results").stdout)
    later = project.desklane("lane", "native", "--last-failed", MENDED="two")
    return SimpleNamespace(**locals())


def test_the_printed_rerun_leaves_the_report_in_place(runs):
    assert (runs.red.returncode, runs.rerun.returncode) == (1, 0), runs.rerun.output
    assert {name: runs.after_rerun.get(name) for name in runs.first} == runs.first
    assert "report: artifacts/calc/linux/_reruns/1/native/report.html" in runs.rerun.stdout


def test_results_answers_with_each_cells_latest_run(runs):
    statuses = {test["test_id"]: test["status"] for test in runs.answer["tests"]}
    assert statuses == {"calc-it-one": "pass", "calc-it-two": "fail"}


def test_a_later_run_keeps_the_earlier_one_and_says_where(runs, command):
    assert "kept: artifacts/calc/linux/_earlier/1/report.html" in runs.later.stdout
    kept = files_in(runs.top / "_earlier/1")
    assert {name: kept.get(name) for name in runs.first} == runs.first
    assert command("report", runs.top)[0] == 0


def test_last_failed_takes_what_has_not_passed_since(runs, command):
    results = read_lines(runs.project.bundle() / "results.jsonl")
    assert [result["cell_id"] for result in results] == ["calc-it-two"]
    code, printed = command("lane", "native", "--last-failed", cwd=runs.project.root)
    assert (code, "no cell failed" in printed) == (2, True)


class Runs:
    """Lanes of handmade bundles, which go through the history as real ones do."""

    def __init__(self, home):
        self.home, self.top = home, make_folder(home / "run")
        self.memory, self._count = FailureMemory(home, self.top), 0

    def lane(self, cells, *, is_killed=False, **info):
        """In `cells`, "a-" fails, "a+" passes and "a?" is skipped."""
        with history.keeping_earlier_run(self.top, "native", self.memory):
            made = Handmade(self.home / "new/native")
            made.drop_cells()
            for cell in cells.split():
                made.add(cell[:-1])
                {"-": made.fail, "?": made.skip, "+": str}[cell[-1]](cell[:-1])
            folder = replace_folder(self.top / "native")
            for path in made.describe_lane(**info).save().iterdir():
                path.rename(folder / path.name)
            shutil.rmtree(made.folder)
            # Two of these runs may fall into one tick of the file system's clock.
            self._count += 1
            os.utime(folder / "lane.json", (self._count, self._count))
            if not is_killed:
                self.memory.record(validate_bundle(folder))

    def failed(self):
        return self.memory.last_failed(self.top / "native")

    def kept(self):
        return sorted(int(path.name) for path in self.top.glob("_earlier/*/"))


@pytest.fixture
def made(tmp_path):
    return Runs(tmp_path)


ONLY = {"filters": {"cell": "*"}}


@pytest.mark.parametrize(
    ("cells", "info", "remembered"),
    [
        ("a+", ONLY, "b"),
        ("c-", ONLY, "a b c"),
        ("a? b+", {}, "a"),
        ("a+ a-repeat2-", {"filters": {"cell": "a", "repeat": 2}}, "a b"),
        ("a+ b+", {"updates_baselines": True}, "a b"),
        ("a+", {"shard": {"index": 1, "count": 2, "planned": ["a", "b"]}}, "b"),
        ("c+", {"ref": "old"}, "a b"),
        ("a+ c-", {"is_killed": True, "finished": False}, "b c"),
        ("a- c+", {}, "a"),
        ("a-", {"filters": {"cell_ids": ["a", "b"]}}, "a"),
    ],
)
def test_a_failure_is_remembered_until_its_cell_passes_or_is_gone(made, cells, info, remembered):
    made.lane("a- b- c+")
    made.lane(cells, **info)
    assert made.failed() == remembered.split()


def test_last_failed_forgets_cells_that_are_all_gone(project):
    made = Runs(project.root)
    made.lane("gone-")
    again = ("lane", "native", "--last-failed", "--artifact-dir", "run")
    assert "has no cell gone" in project.desklane(*again).stderr
    assert made.kept() == []
    with pytest.raises(UsageError, match="no cell failed"):
        made.failed()


def test_old_runs_go_but_not_the_last_recording_of_a_failure(made, monkeypatch):
    monkeypatch.setattr(history, "KEPT_RED_RUNS", 2)
    monkeypatch.setattr(history, "KEPT_GREEN_RUNS", 1)
    made.lane("a- b+")
    for cells in ("b-", "a-", "a-", "a-", "a+", "a+", "a+"):
        made.lane(cells, **ONLY)
    whole, only_of_b, last_red, last_green = 1, 2, (4, 5), 7
    assert made.kept() == [whole, only_of_b, *last_red, last_green]
    made.lane("b+", **ONLY)
    assert only_of_b not in made.kept()


def test_a_folder_of_the_users_among_the_kept_runs_stays(made, monkeypatch):
    monkeypatch.setattr(history, "KEPT_GREEN_RUNS", 1)
    made.lane("a+")
    (mine := make_folder(made.top / "_earlier") / "1").mkdir()
    (mine / "notes.txt").touch()
    for _ in range(3):
        made.lane("a+")
    assert (made.kept(), (mine / "notes.txt").exists()) == ([1, 4], True)


def test_updating_baselines_is_no_clean_pass_anywhere(project, command):
    done = project.desklane("e2e", "--update-baselines")
    assert done.returncode == 0, done.output
    top = project.bundle().parent
    reports = [(top / name).read_text() for name in ("summary.md", "report.html", "junit.xml")]
    for text in (done.stdout, *reports, command("validate", project.bundle())[1]):
        assert ("diagnostic" in text, "--update-baselines" in text) == (True, True)
    assert "baselines updated, not checked)" in done.stdout
    assert json.loads(command("validate", project.bundle(), "--format", "json")[1])["diagnostic"]
    assert "baselines" in json.loads(command("results", top)[1])["problems"][0]
    assert "nothing is left out" in command("upload", top, "--only-failed")[1]
    code, printed = command("report", top, "--sha", project.commit(), cwd=project.root)
    assert (code, "only a diagnostic run" in printed) == (4, True)
