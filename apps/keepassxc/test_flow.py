"""Creates a database in KeePassXC, adds an entry, and copies its password after a restart."""

import subprocess

import pytest

from desklane import expect

PASSWORD = "correct horse, Battery 9 staple!"


def stored(database, title):
    command = ["keepassxc-cli", "show", "-q", "-a", "UserName", "-a", "Password", database, title]
    done = subprocess.run(command, input=PASSWORD, capture_output=True, text=True)
    return done.stdout.splitlines()


@pytest.mark.cell(app="keepassxc")
def test_an_entry_survives_a_restart(app):
    app.get_by_role("menuitem", name="Database", exact=True).click()
    app.get_by_role("menuitem", name="New Database").click()
    wizard = app.get_by_role("dialog", name="Create a new KeePassXC database")
    wizard.get_by_role("textbox", name="Database name").fill("Household")
    wizard.get_by_role("button", name="Continue").click()
    wizard.get_by_role("slider", name="Decryption time").press("Home")
    wizard.get_by_role("button", name="Continue").click()
    wizard.get_by_role("textbox").nth(0).fill(PASSWORD)
    wizard.get_by_role("textbox").nth(1).fill(PASSWORD)
    wizard.get_by_role("button", name="Done").click()
    database = app.home / "household.kdbx"
    app.get_by_role("dialog", name="Save database as").choose_file(database)

    app.get_by_role("button", name="New Entry").click()
    app.get_by_role("textbox", name="Title field").fill("Library")
    app.get_by_role("combobox").first.fill("ada")
    app.get_by_role("group", name="Password field").get_by_role("textbox").fill("Bücher & 12 more")
    app.get_by_role("button", name="OK", exact=True).click()
    expect(app.get_by_text("Library", exact=True).first).to_be_visible()
    expect.poll(lambda: stored(database, "Library")).to_equal(["ada", "Bücher & 12 more"])

    app.restart()
    app.get_by_role("group", name="Password field").get_by_role("textbox").fill(PASSWORD)
    app.press("Enter")
    app.get_by_text("Library", exact=True).first.click()
    app.get_by_role("button", name="Copy Password").click()
    expect.poll(app.clipboard.read).to_equal("Bücher & 12 more")
