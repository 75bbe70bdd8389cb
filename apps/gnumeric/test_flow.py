"""Sums two cells in Gnumeric, renames the sheet, and saves the workbook."""

import gzip

import pytest

from desklane import expect


def choose(app, *names):
    for name in names:
        app.get_by_role("menuitem", name=name, exact=True).click()


@pytest.mark.cell(app="gnumeric")
def test_a_sum_is_saved(app):
    app.get_by_role("button", name="Bold").check()
    app.type("12\n30\n=A1+A2\n")
    choose(app, "Format", "Sheet", "Rename...")
    dialog = app.get_by_role("dialog", name="Rename Sheet")
    dialog.get_by_role("textbox").first.fill("Budget")
    dialog.get_by_role("button", name="OK").click()
    expect(app.get_by_role("tab", name="Budget")).to_be_visible()

    app.get_by_role("button", name="Save", exact=True).click()
    app.get_by_role("dialog", name="Save").choose_file(path := app.home / "budget.gnumeric")
    expect.poll(lambda: gzip.decompress(path.read_bytes()).decode()).to_contain(">=A1+A2<")
    content = gzip.decompress(path.read_bytes()).decode()
    assert "<gnm:Name>Budget</gnm:Name>" in content
    assert 'Bold="1"' in content
