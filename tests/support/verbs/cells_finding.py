import re

import pytest
from helpers import button, has_logged, in_each

from desklane import ActionError, ExpectationError, expect


@in_each("gtk3", "gtk4")
def test_filters(app):
    rows, fell = app.get_by_role("option"), button(app, "Fell")
    rows.filter(has_text="CEDAR").get_by_role("button").click()
    has_logged(app, "started", "felled cedar")
    expect(rows.filter(has=fell)).to_contain_text(["ash", "cedar"])
    expect(rows.filter(has_not=fell)).to_have_text("birch")
    expect(rows.filter(has_not_text=re.compile("^[ab]"))).to_have_count(1)
    expect(button(app, "Last").or_(button(app, "Fail"))).to_have_text(["Fail", "Last"])
    expect(app.get_by_role("button").and_(app.get_by_label("Last"))).to_have_count(1)
    assert [row.text().split()[0] for row in rows.all()] == ["ash", "birch", "cedar"]


@in_each("gtk3", "gtk4")
def test_states_and_attributes(app):
    app.get_by_label("Gift").set_checked(False)
    app.get_by_label("Rush").set_checked(True)
    expect(app.get_by_role("checkbox", checked=True)).to_have_accessible_name("Rush")
    expect(app.get_by_role("button", pressed=True)).to_have_text("Bold")
    expect(app.get_by_role("button", description="ends BADLY")).to_have_text("Abort")
    expect(button(app, "Last")).not_to_have_accessible_description("Ends badly")
    search, fixed = app.get_by_placeholder("Search"), app.get_by_role("textbox").last
    expect(search).to_be_editable()
    expect(search).to_be_empty()
    expect(fixed).not_to_be_editable()
    expect(fixed).not_to_be_empty()
    assert (search.is_visible(), search.is_enabled(), search.is_editable()) == (True,) * 3
    assert (search.is_hidden(), search.is_disabled(), fixed.is_editable()) == (False,) * 3
    assert app.get_by_label("Rush").is_checked()
    assert button(app, "Missing").is_hidden()


@pytest.mark.cell(app="gtk3")
def test_what_does_not_hold(app):
    app.get_by_test_id("last-button").click()
    rows = app.get_by_role("option")
    for check in [
        lambda: expect(rows).to_have_text([re.compile("ash"), "birch"], timeout=0),
        lambda: expect(rows).to_contain_text(["cedar", "ash"], timeout=0),
        lambda: expect(rows).not_to_contain_text(["ash", "cedar"], timeout=0),
        lambda: expect(rows).to_have_text([], timeout=0),
        lambda: expect(rows.first).to_be_empty(timeout=0),
        lambda: expect(app).to_have_title("Mai", timeout=0),
        lambda: expect(app.get_by_test_id("last")).to_be_visible(timeout=0),
    ]:
        with pytest.raises(ExpectationError):
            check()
    for call, message in [
        (rows.is_visible, "matches 3 widgets"),
        (lambda: rows.first.wait_for(state="hidden", timeout=0), "isn't hidden"),
        (lambda: app.get_by_role("heading", checked=False), "no heading is checked"),
        (button(app, "Last").is_editable, "is no field"),
        (lambda: app.on("dialog", print), 'targeting="page"'),
    ]:
        with pytest.raises(ActionError, match=message):
            call()
    rows.first.wait_for()


@pytest.mark.cell(app="qt6")
def test_read_only_and_expanded(app):
    expect(app.get_by_role("textbox").first).to_be_editable()
    expect(app.get_by_role("textbox").last).not_to_be_editable()
    expect(app.get_by_role("row", expanded=True)).to_have_text("open")


@in_each("gtk4", "qt6")
def test_an_id_that_is_never_told_proves_no_absence(app):
    expect(app.get_by_placeholder("Search")).to_be_empty()
    tree = app._session.app.full_tree()
    if None in app._session.app.attributes([*tree.walk()], "test_id"):
        with pytest.raises(ExpectationError, match="never tells it"):
            expect(app.get_by_test_id("search")).to_be_hidden(timeout=0)


@pytest.mark.cell(app="gtk3")
def test_steps(app, agent):
    agent.act('click "ash" then Shift-click "birch" then hover "Abort"')
    expect(app.get_by_role("option", selected=True)).to_have_count(2)
    agent.act('restart then resize to 500x480 then copy "oak" to the clipboard then close the app')
    assert app.wait_for_exit() == 0
    assert app.clipboard.read() == "oak"
