"""Steps in words. Their recordings are in .desklane/cache, and no model is called."""

import pytest
from fixtures import expect_entry, journal, written

from desklane import expect

pytestmark = pytest.mark.parametrize(
    (),
    [pytest.param(marks=pytest.mark.cell(app=name), id=name) for name in ("gtk3", "gtk4", "qt6")],
)


@pytest.mark.cell(action="steps_form")
def test_form(app, agent):
    text = f"written by process {app.pid}"
    agent.act('check "Agree" then select "Blue" in "Colour"')
    agent.act('fill "Editor" with "{text}" then click "Save"', per_run={"text": text})
    expect.poll(lambda: written(app, "document.txt")).to_equal(text)
    assert journal(app)[:2] == [("agree", "true"), ("colour", "Blue")]


@pytest.mark.cell(action="steps_dialog")
def test_dialog(app, agent):
    agent.act('click "Ask" then click "Confirm" in "Question"')
    expect_entry(app, "dialog", "confirmed")
