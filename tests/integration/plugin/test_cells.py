"""One lane of good and bad cells against the real GTK fixture, and what each of them leaves."""

import json

import jsonschema
import pytest
from PIL import Image, ImageChops, ImageStat
from support.projects import REPOSITORY, read_lines

from desklane.records.media import decode_video

CONFIG = """
name = "calc"
desktop.size = "560x480"

[apps.form]
cwd = "apps"
build = ["make", "build/gtk3"]
command = ["build/gtk3"]
toolkit = "gtk3"

[apps.once]
command = ["sh", "-c", "mkdir started || exit 7; exec setsid -f galculator"]

[apps.forking]
command = ["setsid", "-f", "galculator"]

[lanes.native]
paths = ["lanes/native"]
"""
CELLS = """
pytestmark = pytest.mark.cell(app="form")

def count(app):
    return app.get_by_role("button", name="Count")

def test_recorded(app):
    count(app).click()
    count(app).press("Space")
    count(app).click()
    expect(app.get_by_text("count: 3")).to_be_visible()

def test_plain_assert(app):
    count(app).click()
    assert count(app).text() == "Count"

def test_no_action(app):
    assert app.pid > 0

def test_no_fixture():
    assert os.getpid() > 0

@pytest.mark.parametrize("turn", [1, 2])
def test_fresh_home(app, turn):
    assert not (app.home / "mine").exists()
    (app.home / "mine").touch()
    environ = open(f"/proc/{app.pid}/environ").read()
    assert f"HOME={app.home}\\0" in environ and f"XDG_CONFIG_HOME={app.home}/" in environ
    assert ":4242" not in environ and "DISPLAY" not in os.environ

def test_matchers(app):
    note, agree = app.get_by_label("Note"), app.get_by_role("checkbox")
    text = "".join(map(chr, range(0x410, 0x450))) + "  É😀"
    note.fill(text)
    expect(note).to_have_value(text)
    expect(note).not_to_have_value("draft")
    expect(note).to_contain_text("É😀")
    expect(note).to_be_focused()
    agree.check()
    agree.check()
    expect(agree).to_be_checked()
    agree.uncheck()
    expect(agree).not_to_be_checked()
    expect(app.get_by_role("button", name="Locked")).to_be_disabled()
    expect(app.get_by_role("button")).to_have_count(8)
    expect(app.get_by_role("button").nth(1)).to_have_text("Pad")
    expect(app.get_by_role("dialog")).to_be_hidden()
    expect(app.get_by_text("Row 12")).not_to_be_in_viewport()
    expect(app.get_by_text("Row 99")).not_to_be_visible()

def test_each_matcher_can_fail(app):
    note, absent = app.get_by_label("Note"), app.get_by_text("absent")
    for locator, matcher, *arguments in [
        (note, "to_have_text", "dra"), (note, "not_to_have_text", "draft"),
        (note, "to_contain_text", "DRA"), (note, "not_to_contain_text", "dra"),
        (note, "to_have_value", "draft "), (note, "not_to_have_value", "draft"),
        (app.get_by_role("checkbox"), "to_be_checked"), (note, "to_be_focused"),
        (app.get_by_role("tablist"), "not_to_be_focused"),
        (note, "to_be_disabled"), (app.get_by_text("Locked"), "to_be_enabled"),
        (note, "to_be_hidden"), (absent, "to_be_visible"), (absent, "not_to_have_text", "x"),
        (note, "to_be_selected"), (app.get_by_role("tab").first, "not_to_be_selected"),
        (note, "to_match_aria_snapshot", "- button"),
        (note, "not_to_match_aria_snapshot", "- textbox: draft"),
        (note, "to_have_count", 2), (note, "not_to_have_count", 1),
    ]:
        with pytest.raises(AssertionError):
            getattr(expect(locator), matcher)(*arguments, timeout=0)
    expect(note).to_have_text("draft")

def test_mouse(app):
    def centre(name):
        box = app.get_by_role("button", name=name).bounding_box()
        return box["x"] + 20, box["y"] + 10
    app.mouse.click(*centre("Pad"), button="right")
    expect(app.get_by_text("pad: right")).to_be_visible()
    app.mouse.dblclick(*centre("Pad"))
    expect(app.get_by_text("pad: double")).to_be_visible()
    app.mouse.drag(*centre("Token"), *centre("Tray"))
    expect(app.get_by_text("drop: Token")).to_be_visible()
    box = app.get_by_label("Rows").bounding_box()
    app.mouse.move(box["x"] + 20, box["y"] + 20)
    app.mouse.wheel(0, 2)
    expect(app.get_by_text("scroll: down")).to_be_visible()

def test_two_clicks_are_no_double_click(app):
    box = app.get_by_role("button", name="Pad").bounding_box()
    app.mouse.click(box["x"] + 9, box["y"] + 9)
    app.mouse.click(box["x"] + 9, box["y"] + 9)
    assert (app.home / ".local/state/journal.tsv").read_text() == ""

def test_helper_assert(app):
    count(app).click()
    import helpers
    helpers.shows(count(app), "Count")

def test_a_subtest_skips(app, subtests):
    with subtests.test():
        pytest.skip("only this part")
    assert app.pid

def test_assert_locator(app):
    assert app.get_by_text("absent")

def test_fill_tab(app):
    app.get_by_label("Note").fill("x\\ty")

def test_no_value(app):
    expect(count(app)).not_to_have_value("x")

def test_no_checked_state(app):
    expect(app.get_by_role("menuitem")).not_to_be_checked()

def test_no_check(app):
    count(app).click()

def test_check_only_before(app):
    assert count(app).text() == "Count"
    count(app).click()

def test_wrong_text(app):
    count(app).click()
    expect(app.get_by_text("count:")).to_have_text("count: 2", timeout=100)

def test_wrong_assert(app):
    assert count(app).text() == "Sum"

def test_hostile_message(app):
    raise ValueError("a|b\\n::error::forged\\n##[error]forged \\x1b[2J</pre>")

def test_missing(app):
    app.get_by_role("button", name="Cuont").click(timeout=100)

def test_ambiguous(app):
    app.get_by_role("button").click(timeout=100)

def test_disabled(app):
    app.get_by_role("button", name="Locked").click(timeout=100)

def test_behind_a_dialog(app):
    app.get_by_role("button", name="Ask").click()
    expect(app.get_by_role("dialog")).to_be_visible()
    count(app).click(timeout=500)

def test_wrong_role(app):
    expect(app.get_by_role("buton")).not_to_be_visible()

@pytest.mark.cell(oracles=["fixture_state", "pixels"])
def test_pixels_unread(app):
    app.screenshot()
    count(app).click()
    assert app.pid

@pytest.mark.cell(driver_route="ax_read")
def test_not_read_only(app):
    count(app).click()
    assert app.pid

@pytest.mark.cell(driver_route="uia_invoke")
def test_foreign_route(app):
    assert app.pid

def test_crash(app):
    count(app).click()
    assert app.pid
    os.kill(app.pid, signal.SIGSEGV)

@pytest.mark.cell(app="forking")
def test_crash_behind_a_launcher(app):
    assert app.pid
    os.kill(app.pid, signal.SIGABRT)

@pytest.mark.cell(app="forking")
def test_quit(app):
    app.press("Control+Q")
    expect(app.get_by_role("window")).not_to_be_visible()

@pytest.mark.cell(app="once")
def test_no_start(app):
    assert app.pid

@pytest.fixture
def broken_teardown():
    yield
    raise OSError("teardown broke")

def test_teardown(app, broken_teardown):
    assert app.pid

@pytest.mark.xfail
def test_xfail(app):
    assert app.pid == 0

@pytest.mark.skip(reason="no printer")
def test_skipped(app):
    pass

def test_skipped_midway(app):
    pytest.skip("no scanner")
"""


@pytest.fixture(scope="module")
def run(new_project):
    project = new_project(CONFIG, CELLS)
    project.write("lanes/native/helpers.py", "def shows(it, text):\n    assert it.text() == text\n")
    project.copy_fixture_apps()
    project.done = project.desklane("e2e", "--workers", "2", DISPLAY=":4242", NO_AT_BRIDGE="1")
    return project


def test_the_red_run_has_valid_evidence_and_leaves_nothing_running(run):
    assert run.done.returncode == 1, run.done.output
    assert run.leftovers() == []


@pytest.mark.parametrize(
    "name",
    [
        *("recorded", "plain_assert", "no_action", "no_fixture", "fresh_home-1", "fresh_home-2"),
        *("helper_assert", "a_subtest_skips"),
        *("matchers", "each_matcher_can_fail", "mouse", "quit", "two_clicks_are_no_double_click"),
    ],
)
def test_passes(run, name):
    result = run.results()[f"calc-{name}"]
    assert (result["message"], result["test_status"]) == ("", "pass")


@pytest.mark.parametrize(
    ("name", "observed", "phrases"),
    [
        ("no_check", "error", ["checked nothing after its action", "expect("]),
        ("check_only_before", "error", ["checked nothing after its action"]),
        ("wrong_text", "no_effect", ["'count: 2'", "found:    'count: 1'", "test_calc.py:"]),
        ("wrong_assert", "error", ["'Count' == 'Sum'"]),
        ("assert_locator", "error", ["neither true nor false"]),
        ("fill_tab", "error", ["a tab or line break"]),
        ("no_checked_state", "error", ["tells no checked state"]),
        ("no_value", "error", ["has no value"]),
        ("missing", "error", ['nearest are:\n  - button "Count"']),
        ("ambiguous", "error", ["matches 8 widgets", ".first"]),
        ("disabled", "error", ["is disabled"]),
        ("behind_a_dialog", "error", ["behind a modal dialog"]),
        ("wrong_role", "error", ['did you mean "button"?']),
        ("pixels_unread", "error", ["didn't earn pixels"]),
        ("not_read_only", "error", ["read-only route"]),
        ("foreign_route", "error", ["has no route uia_invoke"]),
        ("crash", "error", ["exited with SIGSEGV"]),
        ("crash_behind_a_launcher", "error", ["exited with SIGABRT"]),
        ("no_start", "error", ["exited with status 7 before it showed a window"]),
        ("teardown", "error", ["teardown broke"]),
        ("xfail", "error", ["== 0"]),
    ],
)
def test_fails_for_its_own_reason(run, name, observed, phrases):
    result = run.results()[f"calc-{name}"]
    assert (result["test_status"], result["observed_behavior"]) == ("fail", observed)
    for phrase in phrases:
        assert phrase in result["message"]
    assert f"rerun: desklane lane native --cell calc-{name} --keep-report\n" in run.done.stdout


def test_skips_keep_their_reason(run):
    skips = [r["message"] for r in run.results().values() if r["test_status"] == "skip"]
    assert sorted(skips) == ["no printer", "no scanner"]


def test_the_marks_defaults(run):
    (case,) = [c for c in read_lines(run.bundle() / "cases.jsonl") if c["action"] == "recorded"]
    assert case == {
        "schema": "cua-e2e-case/v2",
        "cell_id": "calc-recorded",
        "platform": "linux",
        "display_server": "x11",
        "harness": "form",
        "toolkit": "gtk3",
        "action": "recorded",
        "targeting": "ax",
        "delivery": "foreground",
        "scope": "window",
        "driver_route": "composite",
        "expected_behavior": {"kind": "deliver"},
        "oracles": ["fixture_state"],
    }


def test_a_turn_shows_before_aim_and_after(run):
    turn = run.recording("calc-recorded") / "turn-00001"
    action = json.loads((turn / "action.json").read_text())
    assert action["t_start_ms_from_session_start"] >= 250
    assert '"ready"' in (turn / "before_state.json").read_text()
    assert '"count: 1"' in (turn / "after_state.json").read_text()
    before, click, after = (Image.open(turn / f"{n}.png") for n in ("before", "click", "after"))
    x, y = action["click_point"]["x"], action["click_point"]["y"]
    assert ImageChops.difference(before, click).getbbox() == (x - 14, y - 14, x + 15, y + 15)
    green = [
        dict(map(reversed, image.getcolors(2**20))).get((0, 255, 0), 0) for image in (before, after)
    ]
    assert green[0] == 0 < 5000 < green[1]
    assert not (turn.with_name("turn-00002") / "click.png").exists()


def test_the_clip_ends_on_the_final_state_and_the_cursor_on_the_aim(run):
    folder = run.recording("calc-recorded")
    origin = json.loads((folder / "turn-00003/evidence.json").read_text())["after"]["origin"]
    x, y = origin["x"], origin["y"]
    frame = decode_video(folder / "recording.mp4").last_frame.to_image()

    def distance(name):
        image = Image.open(folder / f"turn-00003/{name}.png")
        seen = frame.crop((x, y, x + image.width, y + image.height))
        return max(ImageStat.Stat(ImageChops.difference(seen, image)).mean)

    assert distance("after") < 6 < 12 < distance("before")
    aim = json.loads((folder / "turn-00003/action.json").read_text())["click_point"]
    cursor = read_lines(folder / "cursor.jsonl")[-1]
    assert (cursor["x"], cursor["y"]) == (x + aim["x"], y + aim["y"])


def test_a_failure_before_the_clip_leaves_its_reason_and_no_clip(run):
    folder = run.recording("calc-no_start")
    assert "status 7" in (folder / "recording-error.txt").read_text()
    assert not (folder / "recording.mp4").exists()


def test_a_message_is_no_command_in_the_terminal(run):
    assert "forged" in run.done.output
    assert "##[" not in run.done.output
    assert "\x1b" not in run.done.output
    assert not any(line.lstrip().startswith("::") for line in run.done.output.splitlines())


@pytest.mark.parametrize(
    ("schema", "pattern"),
    [
        ("environment", "environment.jsonl"),
        ("case", "cases.jsonl"),
        ("result", "results.jsonl"),
        ("cursor", "cursor.jsonl"),
        ("state", "*_state.json"),
        *((name, f"{name}.json") for name in ("lane", "manifest", "trajectory", "session")),
        *((name, f"{name}.json") for name in ("action", "evidence")),
    ],
)
def test_what_we_write_fits_the_published_schemas(run, schema, pattern):
    published = json.loads((REPOSITORY / f"docs/schemas/{schema}.json").read_text())
    validator = jsonschema.Draft202012Validator(published)
    records = [r for path in (run.root / ".desklane").rglob(pattern) for r in read_lines(path)]
    assert records
    assert [error.message for r in records for error in validator.iter_errors(r)] == []
