"""Checks that can't fail, and failures that get lost, in real cells under plain pytest."""

import ast
import re
import textwrap
from xml.etree import ElementTree

import pytest
from _pytest.assertion import rewrite
from support.projects import BIN, CALC, read_lines

from desklane.plugin import source_checks
from desklane.plugin.assert_rewriting import _ObservingRewriter

PRELUDE = """
import threading, unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

pytestmark = pytest.mark.cell(app="calc")
case, here = unittest.TestCase(), Path(__file__)

def key(app, name="7"):
    return app.get_by_role("button", name=name, exact=True)

def display(app):
    return app.get_by_role("textbox").first

def wrong():
    assert here.name == "other"

def poll(read):
    return expect.poll(read, timeout=0)
"""
# Each is a cell's body after a sound check. The failure must name the line marked "#!".
RED = {
    "true": ("assert True  #!", "it is a constant"),
    "arithmetic": ("assert 1 + 1 == 2  #!", "it is a constant"),
    "tuple": ("assert (here.is_dir(), 'why')  #!", "a tuple that isn't empty"),
    "or_text": ("assert here.name == 'a' or 'b'  #!", "`or 'b'` makes it always true"),
    "method": ("assert here.name and here.is_dir  #!", "call it, as in is_dir()"),
    "compared_method": ("assert here.read_text != ''  #!", "call it, as in read_text()"),
    "glob": ("assert here.parent.glob('none')  #!", "true even when it is empty"),
    "path": ("assert here / 'none'  #!", "add .exists()"),
    "locator": ("assert key(app, 'none') is not None  #!", ".to_be_visible()"),
    "suppressed": ("with suppress(Exception):\n    assert 'text'  #!", "it is a constant"),
    "assert_expect": ("assert expect(app)  #!", "leave assert out"),
    "poll_method": ("poll(lambda: here.is_dir).to_be_truthy()  #!", "is_dir()"),
    "poll_constant": ("poll(lambda: True).to_be_truthy()  #!", "returns a constant"),
    "no_matcher": ("poll(here.is_dir)  #!", "no matcher of expect.poll(...)"),
    "second_matcher": (
        "it = poll(here.is_file)\nit.to_be_truthy()\nit.to_be_truthy  #!",
        "write to_be_truthy()",
    ),
    "unittest_constant": ("case.assertEqual(1, 1, here.name)  #!", "only constants"),
    "unittest_true": ("case.assertTrue(True)  #!", "it is a constant"),
    "unittest_method": ("case.assertTrue(here.is_dir)  #!", "is_dir()"),
    "unittest_unentered": ("case.assertRaises(OSError)  #!", "use it in a with statement"),
    "returned": ("return here.is_dir()  #!", "the test returned False"),
    "thread": (
        "thread = threading.Thread(target=lambda: wrong())  #!\nthread.start()\nthread.join()",
        "another thread failed",
    ),
    "future": (
        "with ThreadPoolExecutor() as pool:\n    pool.submit(lambda: wrong())  #!",
        "another thread failed",
    ),
    "unjoined": (
        "began, go = threading.Event(), threading.Event()\nrequest.addfinalizer(go.set)\n"
        "def late():\n    began.set(); go.wait()  #!\n    assert here.name\n"
        "threading.Thread(target=late).start()\nbegan.wait()",
        "join() the thread",
    ),
    "swallowed_assert": (
        "try:\n    wrong()  #!\nexcept AssertionError as error:\n    print(error)",
        "the test ignored that",
    ),
    "swallowed_expect": (
        "key(app).click()\nassert app.pid\nwith suppress(Exception):\n"
        "    expect(display(app)).to_have_text('8', timeout=0)  #!",
        "the test ignored that",
    ),
    "only_action": (
        "with pytest.raises(Exception):\n    key(app, 'none').click(timeout=0)  #!",
        "only action failed",
    ),
    "last_action": (
        "key(app).click()\nwith suppress(Exception):\n    key(app, 'none').click(timeout=0)  #!\n"
        "assert app.pid",
        "last action failed",
    ),
}
GREEN = """
def test_sound_idioms(app):
    with suppress(AssertionError):
        expect(app.get_by_role("dialog")).to_be_visible(timeout=0)
    with pytest.raises(Exception):
        key(app, "none").click(timeout=0)
    with suppress(Exception):
        key(app, "none").click(timeout=0)
    shown = expect(display(app))
    key(app).click()
    {True: shown.to_have_text, False: shown.not_to_have_text}[True]("7")
    assert callable(wrong) and {"f": wrong}.get("f") and wrong is not None
    assert here.is_dir() or here.is_file() or False
    assert (found := next(here.parent.glob("*.py"), None)) is not None and found.name
    assert [path for path in here.parent.iterdir()], "why"
    assert [*here.parent.iterdir()]
    with pytest.raises(AssertionError):
        wrong()
    for name in ("other", here.name):
        try:
            assert here.name == name
            break
        except AssertionError:
            continue
    try:
        wrong()
    except AssertionError:
        shown.to_have_text("7")
    answers = iter([wrong, here.is_file])
    expect.poll(lambda: next(answers)()).to_be_truthy()
    with ThreadPoolExecutor() as pool, pytest.raises(AssertionError):
        pool.submit(wrong).result()

class TestClassic(unittest.TestCase):
    def test_equal(self):
        self.assertEqual(here.suffix, ".py")

    def test_raises(self):
        with self.assertRaises(OSError) as raised:
            here.with_name("none").read_text()
        print(raised.exception)

    def test_wrong(self):
        self.assertTrue(here.is_file())
        self.assertEqual(here.suffix, ".txt")

    def test_returns(self):
        self.assertTrue(here.is_file())
        return False

def test_in_a_helper():
    wrong()  # the test's own line

def test_check_only_after_a_failed_action(app):
    with pytest.raises(Exception):
        app.get_by_role("button", name="7", exact=True).select_option("none", timeout=0)
    assert app.pid
    key(app).click()
"""
# Starting an app for each of these cells would take most of the time, and few of them need one.
NO_APP = """
import pytest
from desklane.plugin.cell import CellAttempt

@pytest.fixture(autouse=True)
def no_app_unless_asked(request, monkeypatch):
    if "app" not in request.fixturenames and "Classic" not in request.node.nodeid:
        monkeypatch.setattr(CellAttempt, "start", lambda self: {})
        monkeypatch.setattr(CellAttempt, "require_proof", lambda self: None)
"""


def cell_of(name, body):
    fixtures = "request, app" if re.search(r"\bapp\b", body) else "request"
    return (
        f"\ndef test_{name}({fixtures}):\n    assert here.name\n{textwrap.indent(body, '    ')}\n"
    )


@pytest.fixture(scope="module")
def run(new_project):
    cells = PRELUDE + "".join(cell_of(name, body) for name, (body, _) in RED.items()) + GREEN
    project = new_project(CALC + '[desktop]\nsize = "480x360"\n', cells)
    project.write("conftest.py", NO_APP)
    project.run(BIN / "pytest", "--junitxml=out.xml", f"--basetemp={project.temp}/base")
    project.messages = {
        case.get("name"): "".join(fault.get("message") for fault in case.iterfind("*[@message]"))
        for case in ElementTree.parse(project.root / "out.xml").iter("testcase")
    }
    project.lines = (project.root / "lanes/native/test_calc.py").read_text().splitlines()
    return project


def failure_source(run, cell_id):
    pattern = f"base/desklane0/recordings/{cell_id}-pid*/failure/failure.json"
    return read_lines(next(run.temp.glob(pattern)))[0]["source"]


@pytest.mark.parametrize("name", RED)
def test_a_weak_check_fails_with_its_line_and_remedy(run, name):
    assert RED[name][1] in run.messages[f"test_{name}"]
    assert "fix:" in run.messages[f"test_{name}"]
    assert run.lines[failure_source(run, f"calc-{name}")["line"] - 1].endswith("#!")


@pytest.mark.parametrize("name", ["sound_idioms", "equal", "raises"])
def test_sound_cells_pass(run, name):
    assert run.messages[f"test_{name}"] == ""


def test_a_test_case_fails_for_its_own_reason(run):
    assert "'.py' != '.txt'" in run.messages["test_wrong"]
    assert "the test returned False" in run.messages["test_returns"]


def test_a_check_counts_only_after_an_action_that_worked(run):
    assert "checked nothing" in run.messages["test_check_only_after_a_failed_action"]


def test_a_failure_in_a_helper_shows_both_lines(run):
    source = failure_source(run, "calc-in_a_helper")
    assert run.lines[source["line"] - 1].endswith("# the test's own line")
    assert run.lines[source["helper"]["line"] - 1].endswith('== "other"')


@pytest.mark.parametrize(
    ("condition", "is_weak"),
    [
        *((weak, True) for weak in ("'text'", "not None", "[x]", "{x: 1}", "lambda: x", "f'{x}'")),
        *((weak, True) for weak in ("(y for y in x)", "x or True", "x.y == x.y", "len(x) >= 0")),
        *((sound, False) for sound in ("x or None", "x or 1 > 2", "x and True", "[*x]", "{**x}")),
        *((sound, False) for sound in ("f() == f()", "len(x) > 0", "x == (1, 2)", "x in 'ab'")),
    ],
)
def test_conditions_that_are_true_by_their_form(condition, is_weak):
    assert bool(source_checks.why_always_true(ast.parse(condition, mode="eval").body)) == is_weak


@pytest.mark.parametrize(
    "condition",
    [
        "text.isdigit()",
        "text and text.upper() != 'A'",
        "(size := len(text)) and size != 1 or text[1:]",
        "not text == 'a'",
        "len(text) - 1",
    ],
)
def test_a_failed_assert_keeps_pytests_message(condition, monkeypatch):
    for hook in ("_desklane_operand", "_desklane_failure"):
        monkeypatch.setattr(rewrite, hook, lambda value, *_: value, raising=False)
    source, messages = f"def check(text):\n    assert {condition}\n", []
    for rewriter in (_ObservingRewriter.__base__, _ObservingRewriter):
        rewriter("check.py", None, source.encode()).run(tree := ast.parse(source))
        exec(compile(tree, "check.py", "exec"), names := {})
        with pytest.raises(AssertionError) as raised:
            names["check"]("a")
        messages.append(str(raised.value))
    assert messages[0] == messages[1]
