import pytest
from helpers import button, has_logged, in_each

from desklane import ActionError, Notification, expect


@in_each("gtk3", "qt6")
def test_clipboard(app):
    assert app.clipboard.read() == ""
    app.clipboard.write("Zoë 日本")
    field = app.get_by_role("textbox").first
    field.press("Control+V")
    expect(field).to_have_value("Zoë 日本")
    field.type("!")
    app.press("Control+A")
    app.press("Control+C")
    expect.poll(app.clipboard.read).to_equal("Zoë 日本!")
    app.clipboard.write(long := "é" * 400_000)
    assert app.clipboard.read() == long


@pytest.mark.cell(app=["gtk3", "gtk4"])
def test_notifications_are_of_one_app(apps):
    button(apps["gtk3"], "Export").click()
    sent = Notification(summary="Exported", body="<b>", actions=["Open"])
    expect.poll(lambda: apps["gtk3"].notifications).to_equal([sent])
    assert apps["gtk4"].notifications == []
    expect(apps["gtk4"].tray).to_be_hidden()


@pytest.mark.cell(app="qt6")
def test_closing_to_the_tray(app):
    expect(app.tray).to_have_accessible_description("All is well")
    app.close()
    expect(app.get_by_role("window")).to_be_hidden()
    app.tray.click()
    app.get_by_placeholder("Search").fill("back")
    expect(app.get_by_role("textbox").first).to_have_value("back")


@pytest.mark.cell(app="qt6", args=["--only-tray"])
def test_only_an_icon(app):
    expect(app.get_by_role("window")).to_be_hidden()
    app.tray.right_click()
    app.get_by_role("menuitem", name="Sync now").click()
    expect.poll(lambda: [(n.summary, n.body) for n in app.notifications]).to_equal(
        [("Synced", "3 files")]
    )
    expect(app.tray.get_by_role("menu")).to_be_hidden()
    paused = app.tray.get_by_role("menuitemcheckbox", name="Paused")
    paused.check()
    expect(paused).to_be_checked()
    app.tray.get_by_text("Help").click()
    has_logged(app, "paused", "help")
    with pytest.raises(ActionError, match="is disabled"):
        app.tray.get_by_text("Locked").click(timeout=0)
    app.tray.get_by_role("menuitem", name="Quit").click()
    assert app.wait_for_exit() == 0
    expect(app.tray).to_be_hidden()


@pytest.mark.cell(app="qt6", delivery="background")
def test_the_tray_in_the_background(app):
    app.tray.get_by_text("Paused").click()
    has_logged(app, "paused")


@pytest.mark.parametrize("cell", [1, 2])
@pytest.mark.cell(app="vault")
def test_each_cell_has_a_keyring(app, cell):
    lookup = ["secret-tool", "lookup", "site", "example"]
    assert app.run(lookup).returncode == 1
    store = "printf hunter2 | secret-tool store --label=Example site example"
    assert app.run(["sh", "-c", store]).returncode == 0
    app.restart()
    assert app.run(lookup).stdout == "hunter2"
