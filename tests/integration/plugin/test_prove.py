"""`lane --prove` on a real app: which cells it names, and what it leaves."""

from xml.etree import ElementTree

import pytest
from support.projects import CALC

from desklane.validation.validate import validate_bundle

CELLS = """
pytestmark = pytest.mark.cell(app="calc")

def key(app, name):
    return app.get_by_role("button", name=name, exact=True)

def is_first_run():
    seen = os.environ["TMPDIR"] + "/" + os.environ["PYTEST_CURRENT_TEST"].split("::")[1]
    return not os.path.exists(seen) and not open(seen, "w").close()

def patience():
    # The second run would wait for what never comes.
    return 10_000 if is_first_run() else 0

def shows(app, text):
    expect(app.get_by_role("textbox").first).to_have_text(text, timeout=patience())

def test_sound(app):
    for digit in "12":
        key(app, digit).click()
    shows(app, "12")
    app.press("3")

def test_vacuous(app):
    app.get_by_role("menuitem", name="View").click()  # the action
    expect(key(app, "7")).to_be_visible()
    # Without the menu this fails, which is no merit of the check.
    app.get_by_role("menuitemradio", name="Basic Mode").click(timeout=patience())

def test_window(app):
    app.minimize()
    assert app.pid
    with pytest.raises(Exception, match="minimized"):
        app.screenshot()

def test_step(app, agent):
    agent.act('click "4"')
    shows(app, "4")

@pytest.mark.cell(no_change=True)
def test_marked(app):
    app.press("Escape")
    shows(app, "0")

def test_reads(app):
    assert app.pid

def test_red(app):
    assert app.pid == 0

def test_another_path(app):
    if is_first_run():
        app.press("5")
    assert app.pid
"""


@pytest.fixture(scope="module")
def run(new_project):
    project = new_project(CALC + '[desktop]\nsize = "480x440"\n', CELLS)
    project.done = project.desklane("lane", "native", "--prove", "--workers", "1")
    return project


def test_each_cell_gets_its_verdict(run):
    found = {
        name.removeprefix("calc-"): (result["test_status"], result.get("proof", {}).get("verdict"))
        for name, result in run.results().items()
    }
    assert found == {
        **dict.fromkeys(["sound", "window", "step"], ("pass", "proved")),
        **dict.fromkeys(["marked", "reads"], ("pass", "exempt")),
        "vacuous": ("fail", "vacuous"),
        "another_path": ("fail", "inconclusive"),
        "red": ("fail", None),
    }, run.done.output


def test_the_terminal_names_the_vacuous_cell_and_its_action(run):
    assert run.done.returncode == 1
    for phrase in (
        "VACUOUS calc-vacuous",
        "still hold without click(get_by_role('menuitem', name='View'))",
        "rerun: desklane lane native --cell calc-vacuous --prove",
        "proof: 3 proved, 1 vacuous, 1 inconclusive, 2 exempt",
    ):
        assert phrase in run.done.stdout


def test_the_bundle_is_valid_and_diagnostic_and_holds_no_experiment(run):
    bundle = validate_bundle(run.bundle())
    assert (bundle.problems, bundle.info.diagnostic) == ([], True)
    assert len(list(run.bundle().glob("recordings/calc-*"))) == len(bundle.results)
    assert not (run.root / ".desklane/cache").exists()
    assert run.leftovers() == []


def test_the_reports_show_proofs_and_unchecked_turns(run):
    assert "delivered; proved; turn 3 unchecked" in (run.bundle() / "summary.md").read_text()
    case = ElementTree.parse(run.bundle() / "junit.xml").find(".//*[@name='calc-sound']")
    properties = {each.get("name"): each.get("value") for each in case.iter("property")}
    assert (properties["proof"], properties["unchecked_turns"]) == ("proved", "3")
    source = run.results()["calc-vacuous"]["proof"]["source"]
    assert source["excerpt"][source["line"] - source["excerpt_start"]].endswith("# the action")


@pytest.mark.parametrize("flag", ["--update-baselines", "--heal", "--cache=read-write"])
def test_it_writes_nothing_into_the_project(command, flag):
    code, output = command("lane", "native", "--prove", flag)
    assert (code, f"leave out {flag.replace('=', ' ')}" in output) == (2, True)


def test_a_command_has_no_action_to_withhold(command, new_project):
    project = new_project(CALC.replace('paths = ["lanes/native"]', 'command = ["true"]'))
    code, output = command("lane", "native", "--prove", cwd=project.root)
    assert (code, "leave out --prove" in output) == (2, True)
