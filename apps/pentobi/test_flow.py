"""Pentobi, a board game in Qt Quick. Its menus and dialogs are all drawn inside its window."""

import pytest

from desklane import expect


def choose_in_game_menu(app, title):
    app.get_by_role("button").last.click()  # The button of the main menu has no name.
    app.get_by_role("menuitem", name="Game", exact=True).click()
    app.get_by_role("menu", name="Game").get_by_role("menuitem", name=title).click()


@pytest.mark.cell(app="pentobi")
def test_a_game_is_set_up_and_saved(app):
    dialog = app.get_by_role("dialog")
    choose_in_game_menu(app, "Game Variant")
    dialog.get_by_role("combobox").select_option("Junior")
    expect(dialog.get_by_role("combobox")).to_have_value("Junior")
    dialog.get_by_role("button", name="OK").click()

    app.get_by_role("button", name="Settings").click()
    dialog.get_by_role("checkbox").first.uncheck()
    dialog.get_by_role("checkbox").last.uncheck()
    dialog.get_by_role("button", name="OK").click()

    choose_in_game_menu(app, "Game Info")
    dialog.get_by_role("textbox").nth(0).fill("Ada")
    dialog.get_by_role("textbox").nth(1).fill("Grace")
    dialog.get_by_role("button", name="OK").click()

    choose_in_game_menu(app, "Save As")
    dialog.get_by_role("textbox").fill("match.blksgf")
    dialog.get_by_role("button", name="Save").click()

    saved = app.home / "match.blksgf"
    for part in ("GM[Blokus Junior]", "PB[Ada]", "PW[Grace]"):
        expect.poll(saved.read_text).to_contain(part)
