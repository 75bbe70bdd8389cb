"""Steps in real runs: a GTK app that changes between them, git, workers and healing."""

import json
import shutil
from types import SimpleNamespace

import jsonschema
import pytest
from support.projects import BIN, REPOSITORY, git
from support.steps import cache_outcome

CONFIG = """
name = "calc"
desktop.size = "640x480"
agent.timeout = 4
lanes.native.paths = ["lanes/native"]
apps.copy.command = ["env", "./notes"]

[apps.notes]
command = ["./notes"]
build = ["sh", "-c", "cc notes.c -o notes $(pkg-config --cflags --libs gtk+-3.0)"]
inputs = ["notes.c"]
"""
CONFTEST = """
import os
import pytest
from desklane import expect

class Helper:
    '''It knows one sentence, and leaves the others to the embedded executor.'''

    def __init__(self, embedded, request):
        self.embedded, self.request = embedded, request

    def run(self, task):
        with open(os.environ["CALLS"], "a") as calls:
            print(self.request.node.name, file=calls)
        if task.instruction == "boast":
            assert task.tree().children
            expect(self.request.getfixturevalue("app").get_by_text("ready")).to_be_visible()
        elif task.instruction == "save the note as todo.txt":
            task.model_calls += 2
            named = {widget.name: widget for widget in task.tree().walk()}
            task.perform("fill", named["Name"], "todo.txt")
            task.perform("click", named.get("Save") or named["Store"])
        else:
            self.embedded.run(task)

@pytest.fixture
def agent_executor(agent_executor, request):
    return Helper(agent_executor, request)

@pytest.fixture(autouse=True)
def changed_app(request, monkeypatch):
    if os.environ.get("CHANGED"):
        monkeypatch.setenv("NOTES", request.node.name.partition("[")[2][:-1])
"""
CELLS = """
from pathlib import Path

pytestmark = pytest.mark.cell(app="notes")
SAVE = 'type "todo.txt" into "Name" then click "Save"'

def expect_journal(app, *lines):
    expect.poll(lambda: (app.home / "journal").read_text().splitlines(), timeout=1500).to_equal(
        [*lines]
    )

def test_save(app, agent):
    agent.act("save the note as todo.txt")
    expect_journal(app, "saved " + os.environ.get("EXPECTED", "todo.txt"))

@pytest.mark.parametrize("change", ["moved", "late"])
def test_found(app, agent, change):
    agent.act(SAVE, timeout=20_000)
    expect_journal(app, "saved todo.txt")

@pytest.mark.parametrize("change", ["renamed", "doubled", "removed", "dead"])
def test_lost(app, agent, change):
    agent.act(SAVE, **{"timeout": 1000} if os.environ.get("CHANGED") else {})
    expect_journal(app, "saved todo.txt")

@pytest.mark.parametrize("change", ["shifted"])
def test_delete(app, agent, change):
    if not os.environ.get("CHANGED"):
        agent.act('click "Delete item 3"')
        agent.act('click "Remove"')
        return expect_journal(app, "deleted item 3", "deleted item 3")
    with pytest.raises(Exception, match='nearest are button "Delete item 4"'):
        agent.act('click "Delete item 3"', timeout=500)
    assert not (app.home / "journal").exists()
    # What stands beside this button has changed, so it is the executor that presses it.
    agent.act('click "Remove"', timeout=500)
    expect_journal(app, "deleted item 4")

@pytest.mark.cell(app=["notes", "copy"])
def test_two(apps, agent):
    import desklane

    values = {"params": {"password": desklane.secret(f"hunter-{os.getpid()}")}}
    for name, app in apps.items():
        words = 'fill "Password" with "{password}" then fill "Name" with "{file}" then press Enter'
        agent.act(words, app=name, per_run={"file": app.home / "a.txt"}, **values)
        expect_journal(app, f"saved {app.home}/a.txt")

def test_corrupt(app, agent):
    agent.act('click "Save"')
    is_first = not (mark := Path(os.environ["CALLS"] + ".tried")).exists()
    mark.touch()
    expect_journal(app, "wrong" if is_first else "saved ")
"""
UNPROVEN = """
pytestmark = pytest.mark.cell(app="notes")

def test_a_boast(app, agent):
    expect(app.get_by_text("ready")).to_be_visible()
    agent.act("boast")

def test_an_assert_of_the_step(agent):
    assert agent.act('click "Save"')

def test_a_broken_desktop(app, agent):
    import psutil

    agent.act('click "Save"')
    expect(app.get_by_text("saved")).to_be_visible()
    (server,) = [p for p in psutil.Process().children(recursive=True) if p.name() == "Xvfb"]
    server.kill()
    app.press("a")

def test_interrupted(app, agent):
    agent.act('click "Save"')
    expect(app.get_by_text("saved")).to_be_visible()
    raise KeyboardInterrupt
"""


@pytest.fixture(scope="module")
def runs(new_project):
    project = new_project(CONFIG, CELLS)
    shutil.copy(REPOSITORY / "tests/support/notes.c", project.root)
    project.write("lanes/conftest.py", CONFTEST)
    project.write(".gitignore", "/notes\n__pycache__/\n")
    project.commit()
    calls = project.root.parent / "calls"
    project.env["CALLS"] = str(calls)
    cache = project.root / ".desklane/cache"

    def run(*flags, **env):
        calls.write_text("")
        done = project.desklane("lane", "native", *flags, **env)
        done.results = {name.removeprefix("calc-"): r for name, r in project.results().items()}
        done.fates = {name: [*map(cache_outcome, r["steps"])] for name, r in done.results.items()}
        done.calls, done.info = calls.read_text().split(), project.bundle() / "lane.json"
        done.info = json.loads(done.info.read_text())
        done.files = {path.name: path.read_bytes() for path in cache.iterdir()}
        done.summary = (project.bundle() / "summary.md").read_text()
        return done

    first = run("--workers=2", "--retries=1")
    (corrupt,) = cache.glob("corrupt-*")
    corrupt.write_text('{"schema": "desklane-flow/v1", "actions": [')
    project.commit()
    second = run("--workers=1", CHANGED="1")
    second.evicted = json.loads(project.desklane("results", "--evicted").stdout)["tests"]
    git(project.root, "checkout", ".desklane")
    third = run("--cell=test_save", "--cache=read-write", EXPECTED="wrong.txt", CI="1")
    healed = run("--heal", NOTES="renamed", CI="1")
    return SimpleNamespace(project=project, first=first, second=second, third=third, healed=healed)


def test_the_first_run_writes(runs):
    first = runs.first
    assert first.returncode == 0, first.output
    retried = first.fates.pop("corrupt")
    assert {one for cell in first.fates.values() for one in cell} == {"missed no-entry written"}
    tries = [cache_outcome(attempt["steps"][0]) for attempt in first.results["corrupt"]["attempts"]]
    assert tries == ["missed no-entry", *retried] == ["missed no-entry", "missed retry written"]
    assert (len(first.files), first.results["save"]["steps"][0]["turns"]) == (12, [1, 2])
    assert not any(b"hunter" in data or b"/tmp" in data for data in first.files.values())


def test_the_second_run_replays_with_no_executor_call(runs):
    first, second = runs.first, runs.second
    for cell in ("save", "found-moved", "found-late", "two"):
        assert set(second.fates[cell]) == {"self-finalized kept confirmed"}, second.results[cell]
        assert second.results[cell]["test_status"] == "pass"
    assert not [call for call in second.calls if call.startswith(("test_s", "test_f", "test_t"))]
    kept = [name for name in first.files if name.startswith(("save", "found", "two"))]
    assert [second.files[name] for name in kept] == [first.files[name] for name in kept]
    assert "self-finalized (2 of 2 replayed) | kept (confirmed) | 0 made, 2 saved" in second.summary
    assert "0 model calls made, 2 saved" in second.stdout


def test_a_changed_control_or_entry_is_handed_over(runs):
    second = runs.second
    lost = {name[5:]: fates for name, fates in second.fates.items() if name.startswith("lost")}
    assert lost == {
        "renamed": ["agent-concluded target-not-found evicted failed-after-replay"],
        "removed": ["agent-concluded target-not-found evicted failed-after-replay"],
        "doubled": ["agent-concluded target-ambiguous evicted failed-after-replay"],
        "dead": ["agent-concluded end-mismatch evicted unconfirmed"],
    }
    assert second.results["delete-shifted"]["test_status"] == "pass", second.output
    assert second.fates["delete-shifted"] == [
        "missed target-not-found evicted unconfirmed",
        "missed target-not-found written",
    ]
    assert second.fates["corrupt"] == ["missed invalid-entry written"]
    evicted = {test["test_id"].removeprefix("calc-") for test in second.evicted}
    assert evicted == {"delete-shifted", *(f"lost-{name}" for name in lost)}
    # Red, but valid; and its own changes to the cache don't make the run's tree dirty.
    assert (second.returncode, second.info["dirty"], len(second.files)) == (1, False, 7)
    schema = json.loads((REPOSITORY / "docs/schemas/result.json").read_text())
    for result in second.results.values():
        jsonschema.validate(result, schema)


def test_the_third_run_with_a_wrong_check_evicts(runs):
    third = runs.third
    assert (third.returncode, third.calls) == (1, [])
    assert third.fates == {"save": ["self-finalized evicted unconfirmed"]}
    assert not [name for name in third.files if name.startswith("save")]


def test_healing_runs_only_what_was_evicted_and_shows_the_change(runs):
    healed = runs.healed
    assert (healed.returncode, healed.fates) == (0, {"save": ["missed no-entry written"]})
    assert "written calc-save: save the note as todo.txt" in healed.stdout
    assert '-        "name": "Save",\n    +        "name": "Store",' in healed.stdout
    again = runs.project.desklane("lane", "native", "--heal")
    assert (again.returncode, "nothing to heal" in again.stdout) == (0, True)


def test_under_plain_pytest_no_word_passes_and_an_attempt_that_is_cut_off_writes_nothing(runs):
    project = runs.project
    project.write_cells(UNPROVEN, "lanes/native/test_unproven.py")
    cache = project.root / ".desklane/cache"
    next(cache.glob("found-moved-*")).unlink()
    before = {*cache.iterdir()}
    tests = ["native/test_calc.py::test_found[moved]", "native/test_unproven.py"]
    done = project.run(BIN / "pytest", *tests, cwd=project.root / "lanes")
    assert "3 failed, 1 passed" in done.output
    assert "checked nothing after its action" in done.output
    assert "a step is neither true nor false" in done.output
    # The name that a lane gave it, from whichever folder pytest starts.
    (written,) = {*cache.iterdir()} - before
    assert written.read_bytes() == runs.first.files[written.name]
    assert project.leftovers() == []
