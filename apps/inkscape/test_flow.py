"""Adds a layer to a drawing in Inkscape, and saves it."""

import pytest

from desklane import expect


def choose(app, *names):
    for name in names:
        app.get_by_role("menuitem", name=name, exact=True).click()


@pytest.mark.cell(app="inkscape")
def test_a_layer_is_saved(app):
    app.get_by_role("tab", name="Time to Draw").click()
    app.get_by_role("button", name="New Document").click()
    app.get_by_role("menuitem", name="Layer", exact=True).click(timeout=60_000)
    choose(app, "Add Layer...")
    dialog = app.get_by_role("dialog", name="Add Layer")
    dialog.get_by_role("textbox").fill("Sketch")
    dialog.get_by_role("button", name="Add").click()
    expect(dialog).to_be_hidden()

    app.get_by_role("button", name="Save").click()
    app.get_by_role("dialog", name="Select file to save").choose_file(path := app.home / "a.svg")
    expect.poll(path.read_text).to_contain('inkscape:label="Sketch"')
