"""Whole runs, with real apps."""

import json
import re
import shutil
import subprocess

import pytest
from support.projects import BIN, CALC, ONE_CELL, git, read_lines

BROKEN_LANES = {
    "unbuilt": ONE_CELL.replace('"calc"', '"broken"'),
    "syntax": "def test_(:",
    "crash": "os.kill(os.getpid(), signal.SIGKILL)",
    "empty": "",
    "unmarked": "def test_plain(): pass",
    "misnamed": ONE_CELL + ONE_CELL.replace("test_seven", "seven"),
    "classy": ONE_CELL + '@pytest.mark.cell(app="calc")\nclass Tests:\n def __init__(self): ...',
    "deselected": ONE_CELL,
    "vanishing": 'pytest.importorskip("no_such_module")',
}


def test_no_broken_lane_hides_or_stops_another(new_project):
    lanes = "".join(f'[lanes.{name}]\npaths = ["lanes/{name}"]\n' for name in BROKEN_LANES)
    broken = '[apps.broken]\ncommand = ["./app"]\nbuild = ["sh", "-c", "echo bad code; exit 1"]\n'
    project = new_project(CALC.replace("[lanes.native]", f"{broken}{lanes}[lanes.native]"))
    for name, cells in BROKEN_LANES.items():
        project.write_cells(cells, f"lanes/{name}/test_calc.py")
    project.write(
        "lanes/deselected/conftest.py", "def pytest_collection_modifyitems(items): items.pop()"
    )
    done = project.desklane("e2e")
    assert done.returncode == 3
    assert project.results()["calc-seven"]["test_status"] == "pass"
    summary = (project.bundle().parent / "summary.md").read_text()
    causes = ["bad code", "SyntaxError", "SIGKILL", "there is no cell", "is no cell"]
    causes += ["seven is marked", "Tests is marked", "a hook deselects", "whole file is skipped"]
    for name, cause in zip(BROKEN_LANES, causes, strict=True):
        assert f"| `{name}` | ❌ environment not ready" in summary
        assert cause in read_lines(project.bundle(name) / "environment.jsonl")[0]["message"]
        assert "dirty tree" in (project.bundle(name) / "summary.md").read_text()
    assert "dirty tree" in summary
    assert "dirty tree" in done.stdout
    (manifest,) = project.root.glob(".desklane/uploads/*/manifest.json")
    assert json.loads(manifest.read_text())["verdict"] == "environment_error"
    assert project.leftovers() == []


def test_through_nox_and_invoke_and_our_output_is_no_dirt(project):
    project.write("noxfile.py", "from desklane.sessions import *")
    project.write("tasks.py", "from desklane.tasks import *")
    project.write_cells(ONE_CELL + ONE_CELL.replace("test_seven", "test_again"))
    # No setting of pytest's may select from the matrix.
    project.write("pytest.ini", "[pytest]\naddopts = -k seven -m slow -x --ignore-glob=*.py")
    project.commit()
    project.env |= {"CI": "true", "PYTEST_ADDOPTS": "--collect-only"}
    whole = project.run(BIN / "nox", "-s", "e2e")
    assert whole.returncode == 0, whole.output
    assert "report: artifacts/calc/linux/report.html" in whole.stdout
    assert all(line.startswith("nox > ") for line in whole.stderr.splitlines())
    assert "diagnostic" not in (project.bundle() / "summary.md").read_text()

    nothing = project.run(BIN / "nox", "-s", "lane", "--", "native", "--cell", "calc-sevn")
    assert nothing.returncode != 0
    assert 'did you mean "calc-seven"?' in nothing.output
    assert list(project.results()) == ["calc-seven", "calc-again"]

    part = project.run(BIN / "invoke", "lane", "native", "--cell", "*again")
    assert part.returncode == 0, part.output
    assert list(project.results()) == ["calc-again"]
    assert "diagnostic" in part.stdout
    assert "diagnostic" in (project.bundle() / "summary.md").read_text()
    assert "report: artifacts/calc/linux/native/report.html" in part.stdout
    assert "calc-again" in (project.bundle() / "junit.xml").read_text()
    for stale in ("summary.md", "report.html", "junit.xml", "_report"):
        assert not (project.bundle().parent / stale).exists()


def test_a_filter_that_matches_nothing_or_a_wrong_app_exits_2(project):
    assert project.desklane("lane", "native", "--cell", "nope*").returncode == 2
    project.write_cells(ONE_CELL.replace('"calc"', '"clac"'))
    assert project.desklane("lane", "native").stderr.count("\n") == 1
    done = project.desklane("e2e")
    assert done.returncode == 2
    assert re.search(r'test_calc.py:5: .*no app "clac"; did you mean "calc"\?', done.output)


def test_a_ref_runs_that_commit_and_leaves_the_checkout_alone(project):
    (project.root / "deep").mkdir()
    git(project.root, "mv", "desklane.toml", "lanes", "deep")
    old = project.commit()
    project.write_cells("raise SystemExit", "deep/lanes/native/test_calc.py")
    project.commit()
    project.write("deep/desklane.toml", "half-edited [")

    def checkout():
        questions = (["status", "--short", "--branch"], ["reflog"], ["worktree", "list"])
        return [git(project.root, *question) for question in questions]

    before = checkout()
    done = project.desklane("e2e", "--ref", "HEAD~1", cwd=project.root / "deep", CI="true")
    assert done.returncode == 0, done.output
    summary = (project.root / "deep/artifacts/calc/linux/summary.md").read_text()
    assert old in summary
    assert "dirty" not in summary
    assert checkout() == before
    assert project.leftovers() == []


def test_a_head_that_moves_during_the_lane_fails_it(new_project):
    switch = '    subprocess.run(["git", "checkout", "--quiet", "HEAD~1"], check=True)\n'
    project = new_project(cells=ONE_CELL + switch)
    project.commit()
    done = project.desklane("e2e")
    assert (done.returncode, "at the lane's end, HEAD is" in done.output) == (4, True)
    assert project.desklane("validate", project.bundle()).returncode == 4


def test_a_tracked_file_that_changes_during_the_lane_is_dirt(new_project):
    project = new_project(cells=ONE_CELL + '    open("desklane.toml", "a").write("# edited")\n')
    assert "dirty tree: desklane.toml" in project.desklane("e2e").stdout


def test_a_pyproject_with_a_byte_order_mark_serves_desklane_and_pytest(new_project):
    project = new_project(cells="import nearby\n" + ONE_CELL + ONE_CELL.replace("seven", "too"))
    (project.root / "desklane.toml").unlink()
    project.write("lib/nearby.py", "")
    text = "[tool.desklane]\n" + CALC.replace("\n[", "\n[tool.desklane.")
    text += '[tool.pytest.ini_options]\npythonpath = ["lib"]\n'
    (project.root / "pyproject.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    done = project.desklane("e2e", "--workers", "2")
    assert done.returncode == 0, done.output


def test_a_folder_that_we_did_not_make_is_never_deleted(project):
    notes = project.write("out/native/notes.txt", "mine")
    for task in (["e2e"], ["lane", "native"]):
        done = project.desklane(*task, "--artifact-dir", "out")
        assert (done.returncode, "didn't make it" in done.output) == (2, True)
    assert [path.name for path in notes.parent.iterdir()] == ["notes.txt"]


def test_two_runs_share_a_users_folder_and_keep_what_is_there(project):
    project.write("out/notes.txt", "mine")
    project.commit()
    command = [BIN / "desklane", "e2e", "--artifact-dir", "out"]
    env = project.env | {"CI": "true"}
    runs = [subprocess.Popen(command, cwd=project.root, env=env) for _ in range(2)]
    assert [run.wait(200) for run in runs] == [0, 0]
    assert (project.root / "out/notes.txt").read_text() == "mine"
    shutil.copytree(project.root / "out/native", project.root / "out/my-copy")
    assert project.desklane("e2e", "--artifact-dir", "out", CI="true").returncode == 0
    assert (project.root / "out/my-copy/results.jsonl").exists()


def test_cell_ids_are_safe_and_unique(new_project):
    cells = """
        @pytest.mark.skip(reason="only the id matters")
        @pytest.mark.cell(app="calc")
        @pytest.mark.parametrize("text", ["a", "A", "a/b", "a b", "日本", "中国", "x" * 300])
        def test_text(app, text): ...
    """
    project = new_project(cells=cells)
    done = project.desklane("e2e")
    ids = [cell_id.lower() for cell_id in project.results()]
    assert len(set(ids)) == 7
    assert all(re.fullmatch(r"calc-text[a-z0-9_-]{1,55}", cell_id) for cell_id in ids)
    assert (done.returncode, "no cell that ran" in done.output) == (4, True)


def test_a_pytest_that_fails_after_green_cells_is_not_green(project):
    hook = """
        def pytest_sessionfinish(session):
            session.exitstatus = 1
    """
    project.write("conftest.py", hook)
    done = project.desklane("e2e")
    assert (done.returncode, "no result says why" in done.output) == (4, True)


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_cell_that_kills_its_process_fails_alone(new_project, workers):
    deadly = """
@pytest.fixture
def deadly():
    os._exit(0)

@pytest.mark.cell(app="calc")
def test_exit(deadly, app): ...
"""
    project = new_project(cells=deadly + ONE_CELL)
    done = project.desklane("e2e", "--workers", workers)
    assert done.returncode == 1, done.output
    assert "the test process died" in project.results()["calc-exit"]["message"]
    assert project.results()["calc-seven"]["test_status"] == "pass"
    assert project.leftovers() == []
