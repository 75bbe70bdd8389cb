import pytest
from helpers import has_logged

from desklane import ExpectationError, expect


@pytest.mark.cell(app="icon")
def test_an_icon_that_its_app_draws(app):
    expect(app.tray).to_have_accessible_name("Sync")
    with pytest.raises(ExpectationError, match="makes only at"):
        expect(app.tray.get_by_role("menuitem")).to_have_count(0, timeout=0)
    app.tray.click()
    app.tray.get_by_role("menuitem", name="Pause").click()
    has_logged(app, "activated", "paused")
    app.tray.right_click()
    expect(app.tray.get_by_role("menuitem")).to_have_text(["Pause", "Quit"])
    app.get_by_role("menuitem", name="Quit").click()
    assert app.wait_for_exit() == 0


@pytest.mark.cell(app="gtk3")
def test_a_long_text_is_copied_in_parts(app):
    script = (
        "import gi; gi.require_version('Gtk', '3.0'); from gi.repository import Gtk, Gdk;"
        "Gtk.Clipboard.get(Gdk.SELECTION_CLIPBOARD).set_text('é' * 900_000, -1); Gtk.main()"
    )
    app.run(["sh", "-c", '/usr/bin/python3 -c "$1" &', "sh", script])
    expect.poll(lambda: len(app.clipboard.read()), timeout=20_000).to_equal(900_000)
