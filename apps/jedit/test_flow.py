"""jEdit, an editor in Swing. It draws its text itself, so only the saved file shows that."""

import pytest

from desklane import expect


def choose(app, *names):
    for name in names:
        app.get_by_role("menuitem", name=name, exact=True).click()


@pytest.mark.cell(app="jedit")
def test_a_text_is_replaced_and_saved_in_another_encoding(app):
    editor = app.get_by_role("window", name="Untitled")
    editor.get_by_role("button", name="New (").click()
    app.type("Grey café\ngrey sky")

    choose(app, "Search", "Find...")
    search = app.get_by_role("dialog", name="Search And Replace")
    search.get_by_role("textbox", name="Search for").fill("grey")
    search.get_by_role("textbox", name="Replace with").fill("blue")
    search.get_by_role("checkbox", name="Ignore case").check()
    search.get_by_role("button", name="Replace All").click()
    search.get_by_role("button", name="Close").click()

    editor.get_by_role("button", name="Buffer Options").click()
    options = app.get_by_role("dialog", name="Buffer Options")
    options.get_by_role("combobox", name="Line separator").select_option(r"DOS/Windows (\r\n)")
    options.get_by_role("combobox", name="Character encoding").fill("ISO-8859-1")
    options.get_by_role("combobox", name="Edit mode").select_option("verilog")
    expect(options.get_by_role("combobox", name="Edit mode")).to_have_value("verilog")
    options.get_by_role("button", name="OK").click()

    choose(app, "File", "Save As...")
    app.get_by_role("dialog", name="Save").choose_file(path := app.home / "note.txt")
    expect.poll(path.read_bytes).to_contain("Blue café\r\nblue sky".encode("latin-1"))
