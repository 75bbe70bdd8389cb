"""What an executor may do, and the embedded one. No desktop runs here."""

import threading
from types import SimpleNamespace

import pytest
from support.steps import APPLY, CLICK, Notes, Scripted, renamed, still_cell, widget

from desklane.agent.task import StepError
from desklane.errors import ActionError, DesklaneError, UsageError


@pytest.fixture
def cell(tmp_path, monkeypatch):
    return still_cell(tmp_path, monkeypatch)


def test_the_budget_holds_even_for_an_executor_that_catches_it(cell):
    def stubborn(task):
        for _ in range(5):
            with pytest.raises(StepError) if len(cell.app.sent) == 2 else threading.Lock():
                task.perform("press", None, "a")

    step = cell.run(Notes(), Scripted(stubborn), fails=StepError, max_actions=2)
    assert (step.status, len(cell.app.sent)) == ("failed", 2)
    assert "wasn't done in 2 actions" in cell.error

    def dawdle(task):
        while task.seconds_left:
            task.tree()

    cell.run(Notes(), Scripted(dawdle, CLICK), fails=StepError, timeout=0.01)
    assert ("wasn't done in 10 ms" in cell.error, cell.app.sent) == (True, [])


def test_an_executor_acts_only_on_what_it_was_shown_and_only_in_its_step(cell):
    made_up = Scripted(lambda task: task.perform("click", widget("button", "Save")))
    cell.run(Notes(), made_up, fails=ActionError)
    with pytest.raises(DesklaneError, match="step is over"):
        made_up.tasks[0].perform("press", None, "a")
    cell.run(Notes(), SimpleNamespace(run=lambda task: False), fails=DesklaneError)
    assert ("returned a bool" in cell.error, cell.app.sent) == (True, [])


@pytest.mark.parametrize(
    ("words", "options", "hint"),
    [
        (" ", {}, "needs an instruction"),
        ("type {fiel}", {"params": {"file": "a"}}, 'did you mean "file"'),
        ("x", {"params": {"a": 1}, "per_run": {"a": 2}}, "taken already"),
        ("x", {"params": {"a": None}}, "give a str"),
        ("x", {"per_run": ["a"]}, "is a dict"),
        ("x", {"app": "note"}, 'did you mean "notes"'),
        ("x", {"max_actions": 0}, "1 or more"),
        ("x", {"timeout": float("nan")}, "above 0"),
    ],
)
def test_a_wrong_call_says_how_to_fix_it(cell, words, options, hint):
    with cell.attempt() as agent, pytest.raises(UsageError, match=hint):
        agent.act(words, **options)


@pytest.mark.parametrize(
    ("words", "sent"),
    [
        ("Click button 'Save', then press Ctrl+S.", ["click Save ", "press  Ctrl+S"]),
        ("press . then press Control++", ["press  .", "press  Control++"]),
        (r'type "a then \"b\" C:\x" and then type "{}"', [r'type  a then "b" C:\x', "type  {}"]),
        (
            "double-click \u201cSave\u201d then right-click 'Save'",
            ["dblclick Save ", "right_click Save "],
        ),
        ('check "Save" then uncheck "Save" in "Notes"', ["check Save ", "uncheck Save "]),
        (
            'select "A" in "Name" then scroll "Name" down',
            ["select_option Name A", "scroll Name down"],
        ),
    ],
)
def test_literal_steps(cell, words, sent):
    cell.run(Notes(["Save", "Save as"], widget("text", "Save")), words=words)
    assert [" ".join(action) for action in cell.app.sent] == sent


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("save the note as todo.txt", 'set agent.executor = "model"'),
        ('click "Apply" then tidy up', "'tidy up' is unclear"),
        ('click "Apply" then', "is unclear"),
        ('click "Apply" twice', "is unclear"),
        ('click "Apply" then press Ctrl+Sv', 'unknown key "Sv"'),
        ('click "apply"', 'the nearest are button "Apply"'),
        ('click "Save"', 'could be any of button "Save", button "Save"'),
        ('click "Apply" in "Options"', 'no widget in "Options"'),
    ],
)
def test_the_embedded_executor_never_guesses(cell, words, said):
    cell.run(Notes(["Save", "Save", "Apply"]), words=words, fails=StepError)
    assert (said in cell.error, cell.app.sent) == (True, [])


def test_the_embedded_executor_goes_on_only_from_its_own_actions(cell):
    cell.run(Notes(), Scripted(APPLY, CLICK))
    cell.run(renamed(), fails=StepError)
    assert 'other actions than these: click button "Apply"' in cell.error
