"""One red lane in GitHub Actions. Each cause shows in the terminal, in results and in a browser."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from junitparser import JUnitXml
from PIL import Image
from playwright.sync_api import expect
from support.projects import REPOSITORY

from desklane.records.files import MAX_LOG_BYTES

pytest_plugins = ["support.browser"]

TOKEN, PASSWORD, WRAPPED = "tok-8f3a'91\"c7-é", "Tr0ub4dor&3", "wrapped-" + "5d41402abc" * 30
CONFIG = """
name = "calc"
desktop.size = "560x480"
secret_env = ["API_TOKEN"]

[apps.form]
cwd = "apps"
build = ["sh", "-c", "echo building with $API_TOKEN; make build/gtk3"]
command = ["sh", "-c", "echo starting with $API_TOKEN; exec build/gtk3"]

[lanes.native]
paths = ["lanes/native"]
"""
# The field becomes a password's, and the app echoes each key.
EDITS = {
    '"draft");': '""); gtk_entry_set_visibility(GTK_ENTRY(entry), FALSE);',
    'note("text", gtk': 'g_printerr("%s\\n", gtk_entry_get_text(entry)); note("text", gtk',
}
CELLS = f"""
from desklane import secret

def count(app):
    return app.get_by_role("button", name="Count")

@pytest.fixture
def tidy(app):
    yield
    app.minimize()

@pytest.mark.cell()
class TestIt:
    def test_passes(self, app):
        assert app.pid

    def test_wrong(self, app, tidy):
        print("about to click")
        count(app).click()
        assert app.get_by_text("count:").text() == "count: 2"

    def test_unmet(self, app):
        expect(count(app)).to_have_text("Sum", timeout=0)

    def test_missing(self, app):
        app.get_by_role("button", name="Cuont").click(timeout=0)

    def test_timeout(self, app):
        signal.setitimer(signal.ITIMER_REAL, 0.01)  # The cell's own timer, brought forward.
        time.sleep(600)

    def test_frozen(self, app):
        os.kill(app.pid, signal.SIGSTOP)
        count(app).click()

    def test_crashed(self, app):
        os.kill(app.pid, signal.SIGSEGV)
        count(app).click()

    def test_capture_breaks(self, app, monkeypatch):
        monkeypatch.setattr("desklane.driver.failure_snapshot.desktop_png", lambda _: 1 / 0)
        monkeypatch.setattr("desklane.driver.failure_snapshot.CAPTURE_SECONDS", 1)
        slow = "desklane.driver.running_app.RunningApp.last_tree"
        monkeypatch.setattr(slow, lambda _: time.sleep(99))
        raise KeyError("the real error")

    def test_hostile(self, app):
        with open(f"/proc/{{app.pid}}/fd/2", "ab") as stderr:
            stderr.write(b"head \\xff\\0\\n" + b"x" * 2**21 + b"\\ntail\\n")
        raise ValueError("a|b 100%\\n::error::forged\\n##[error]forged \\x1b[2J</script>\\0\\udc80")

    @pytest.mark.parametrize("key", [secret({WRAPPED[:8]!r} + {WRAPPED[8:18]!r} * 30)])
    def test_secrets(self, app, key):
        app.get_by_label("Note").type({PASSWORD!r})
        app.get_by_label("Editor").fill(os.environ["API_TOKEN"])
        print(key, os.environ["API_TOKEN"].encode())
        assert [key, app.get_by_label("Editor").text()] == [key + "!", "other"]
"""
CAUSES = {
    "wrong": "'count: 1' == 'count: 2'",
    "missing": 'button "Count"',
    "timeout": "timed out after 60 s",
    "frozen": "is not responding",
    "crashed": "exited with SIGSEGV",
}


@pytest.fixture(scope="module")
def run(new_project):
    project = new_project(None)
    repository, project.root = project.root, project.root / "e2e, ui"
    project.write("desklane.toml", CONFIG)
    project.write(".gitignore", "build/\n")
    project.write_cells(CELLS)
    source = project.copy_fixture_apps() / "gtk3.c"
    for old, new in EDITS.items():
        assert old in source.read_text()
        source.write_text(source.read_text().replace(old, new))
    project.commit(repository)
    project.done = project.desklane("e2e", "--workers", "2", GITHUB_ACTIONS="true", API_TOKEN=TOKEN)
    assert project.done.returncode == 1, project.done.output
    return project


@pytest.fixture
def answer(run, command):
    def ask(name, *flags):
        code, printed = command("results", "--test-id", f"calc-It-{name}", *flags, cwd=run.root)
        assert code == 0, printed
        return json.loads(printed)

    return ask


@pytest.mark.parametrize(("name", "cause"), CAUSES.items(), ids=CAUSES)
def test_the_cause_shows_everywhere(run, answer, open_report, name, cause):
    assert cause in run.done.stdout.partition(f"FAILED calc-It-{name} ")[2].partition("rerun:")[0]
    found = answer(name, "--include-logs")
    assert (found["status"], found["problems"]) == ("fail", [])
    assert cause in found["message"]
    assert cause in found["logs"]["test"]["text"]
    assert Image.open(found["screenshot_path"]).size == (560, 480)
    assert Path(found["screenshot_path"]).stat().st_size == found["screenshot_size_bytes"]
    page = open_report(run.bundle().parent, f"#/native/calc-It-{name}")
    expect(page.get_by_text(cause).first).to_be_visible()
    expect(page.locator("img[src*='/failure/screenshot-']").first).to_be_visible()


def test_a_wrong_assertion_is_captured_before_teardown(answer):
    found = answer("wrong", "--include-logs")
    context, source = found["failure_context"], found["source"]
    assert (found["expected"], found["actual"]) == ("'count: 2'", "'count: 1'")
    assert '== "count: 2"' in source["excerpt"][source["line"] - source["excerpt_start"]]
    assert context["active_window"] == context["hovered_window"] == context["visible_windows"][0]
    assert context["active_window"]["title"] == "GTK 3 fixture"
    assert context["focused_widget"]["name"] == context["hovered_widget"]["name"] == "Count"
    assert context["video_frame"] > 0
    assert context["video_time_ms"] > 250
    assert [process["name"] for process in context["processes"]] == ["gtk3"]
    assert (0, 255, 0) in [c for _, c in Image.open(found["screenshot_path"]).getcolors(2**20)]
    assert '"count: 1"' in json.dumps(found["widget_state"])
    assert "about to click" in found["logs"]["test"]["text"]
    assert "by linux_x_test" in found["logs"]["driver"]["text"]
    assert found["unavailable"] == {}


def test_an_expectation_gives_both_sides(answer):
    assert (answer("unmet")["expected"], answer("unmet")["actual"]) == ("text 'Sum'", "'Count'")


@pytest.mark.parametrize(
    ("name", "state", "reason"),
    [("frozen", "stopped", "not responding"), ("crashed", "exited with SIGSEGV", "SIGSEGV")],
)
def test_what_an_app_cannot_tell_is_null_with_a_reason(run, answer, name, state, reason):
    found = answer(name)
    assert [process["state"] for process in found["failure_context"]["processes"]] == [state]
    assert found["widget_state"] is None
    assert reason in found["unavailable"]["widget_state"]
    assert run.results()[f"calc-It-{name}"]["failure"]["widget_state"] is None


def test_a_capture_that_breaks_or_hangs_keeps_the_real_error(answer):
    found = answer("capture_breaks")
    assert found["message"].startswith("KeyError: 'the real error'")
    assert "ZeroDivisionError" in found["unavailable"]["screenshot_path"]
    assert "within the capture's 1 s" in found["unavailable"]["widget_state"]


def test_a_pass_has_no_capture(run, answer):
    assert not (run.recording("calc-It-passes") / "failure").exists()
    assert "failure" not in run.results()["calc-It-passes"]
    assert answer("passes")["screenshot_path"] is None


def test_a_long_log_keeps_its_head_and_tail(answer):
    log = answer("hostile", "--include-logs")["logs"]["app"]
    assert Path(log["path"]).stat().st_size <= MAX_LOG_BYTES
    assert re.search(r"(?s)head .*bytes are left out.*tail\n", log["text"])


def test_no_secret_is_in_any_text(run):
    files = [p for top in ("artifacts", ".desklane") for p in (run.root / top).rglob("*")]
    texts = {p: p.read_bytes() for p in files if p.is_file() and p.suffix not in (".png", ".mp4")}
    texts["the terminal"] = run.done.output.encode()
    texts["the names of files"] = str(files).encode()
    pieces = [b"tok-8f3a", b"c7-", PASSWORD[:6].encode(), WRAPPED[:20].encode(), b"abc5d41"]
    assert [
        (name, piece) for name, text in texts.items() for piece in pieces if piece in text
    ] == []
    assert "starting with ***\n" in (run.recording("calc-It-secrets-key") / "app.log").read_text()


def test_the_runner_gets_a_fold_and_one_annotation_a_failure(run):
    commands = [line for line in run.done.output.splitlines() if line.lstrip().startswith("::")]
    assert commands[:2] == ["::group::lane native", "::endgroup::"]
    assert len(commands[2:]) == len(run.results()) - 1
    (hostile,) = [line for line in commands if "calc-It-hostile" in line]
    place = re.match(r"::error file=e2e%2C ui/(\S+),line=(\d+),title=", hostile)
    assert "raise ValueError" in (run.root / place[1]).read_text().splitlines()[int(place[2]) - 1]
    assert "a|b 100%25%0A" in hostile
    assert not re.search(r"##\[|\x1b|\0", run.done.output)


def test_junit_has_each_failure(run):
    cases = [
        case for suite in JUnitXml.fromfile(run.bundle().parent / "junit.xml") for case in suite
    ]
    assert sum(not case.is_passed for case in cases) == len(run.results()) - 1


def test_the_captures_fit_their_schema(run):
    schema = json.loads((REPOSITORY / "docs/schemas/failure.json").read_text())
    paths = list(run.bundle().rglob("failure.json"))
    assert len(paths) == len(run.results()) - 1
    for path in paths:
        jsonschema.validate(json.loads(path.read_text()), schema)
