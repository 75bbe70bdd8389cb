"""Captures for the vision gate: a surface, an overlay and a flow, each in light and dark."""

import pytest
from fixtures import button, expect_entry

from desklane import expect

both_themes = pytest.mark.parametrize(
    (),
    [pytest.param(marks=pytest.mark.cell(theme=theme), id=theme) for theme in ("light", "dark")],
)


@both_themes
@pytest.mark.cell(app="gtk3", action="capture")
def test_surface_and_dialog(app):
    app.capture("gtk3-main", expectation='A row of buttons from "Count" to "Locked", and "ready"')
    button(app, "Ask").click()
    expect(button(app, "Confirm")).to_be_visible()
    app.capture("gtk3-dialog", expectation='A dialog over the window, with a button "Confirm"')


@both_themes
@pytest.mark.cell(app="chromium", action="capture")
def test_menu_flow(app):
    app.get_by_role("menuitem", name="Tools").click()
    expect(reset := app.get_by_role("menuitem", name="Reset")).to_be_visible()
    app.capture("page-menu", expectation='An open menu with the item "Reset"')
    reset.click()
    expect_entry(app, "menu", "Reset")
    app.capture("page-reset", expectation='The status line says "menu: Reset"')


@both_themes
@pytest.mark.cell(app="gnome-calculator", action="capture")
def test_calculation(app):
    app.type("77*6\n")
    expect(app.get_by_role("textbox").first).to_have_text("462")
    app.capture("calculator-result", expectation='The display shows "462"')
