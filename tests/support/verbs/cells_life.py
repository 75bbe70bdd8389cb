import os
import re
import signal
import sys

import pytest
from helpers import button, has_logged, in_each

from desklane import ActionError, DesklaneError, expect

pytestmark = pytest.mark.cell(app="gtk3")


@pytest.mark.cell(args=["--mark"], env={"FROM_MARK": "{home}"})
def test_launch_adds_to_the_table_and_the_mark(launch, tmp_path):
    (tmp_path / "todo.txt").write_text("eggs")
    (tmp_path / "link").symlink_to("todo.txt")
    app = launch(args=["{home}/a b"], home=tmp_path)
    expect(app.get_by_text("eggs")).to_be_visible()
    expect(app.get_by_text("flags:")).to_have_text(f"flags: --mark {app.home}/a b")
    assert not (app.home / "link").is_symlink()
    assert app.home.stat().st_mode & 0o777 == 0o700
    script = 'echo "$FROM_MARK $HOME $1"; echo é >&2; exit 4'
    done = app.run(["sh", "-c", script, "sh", "{home}"])
    assert (done.returncode, done.stdout.split(), done.stderr) == (4, [str(app.home)] * 3, "é\n")
    with pytest.raises(DesklaneError, match="started already"):
        launch()


def test_run_fails_clearly(app):
    with pytest.raises(ActionError, match="make each word an item"):
        app.run("echo hello")
    with pytest.raises(ActionError, match="still running after 200 ms"):
        app.run([sys.executable, "-c", "import signal; signal.pause()"], timeout=200)
    assert app.run(["cat", "{home}/todo.txt"]).stdout == "milk\n"


@pytest.mark.cell(args=["--settings"])
def test_a_setting_survives_a_restart(app):
    first = app.pid
    app.get_by_label("Hidden files").check()
    app.restart()
    assert app.pid != first
    expect(app.get_by_label("Hidden files")).to_be_checked()
    has_logged(app, "started", "asked to close", "started")


@in_each("gtk3", "gtk4", args=["--stubborn"])
def test_an_app_may_refuse_to_close(app):
    app.close()
    app.press("Alt+F4")
    has_logged(app, "started", "asked to close", "asked to close")
    with pytest.raises(ActionError, match='still runs, and shows the windows "Main"'):
        app.wait_for_exit(timeout=100)
    app.restart()
    has_logged(app, "started", *["asked to close"] * 3, "started")


def test_exit_statuses(app):
    button(app, "Fail").click()
    assert app.wait_for_exit() == 3
    app.restart()
    os.kill(app.pid, signal.SIGTERM)
    assert app.wait_for_exit() == -signal.SIGTERM
    app.restart()
    expect(app).to_have_title("Main")
    expect(app).not_to_have_title(re.compile("Other"))
    app.close()
    assert app.wait_for_exit() == 0


@in_each("gtk3", "gtk4")
@pytest.mark.cell(scale=2, size="1200x1100")
def test_sizes(app):
    window = app.get_by_role("window")
    app.maximize()
    expect.poll(lambda: window.bounding_box()["width"]).to_equal(1200)
    app.resize(900, 1000)
    button(app, "Last").click()
    has_logged(app, "started", "last")
    assert int.from_bytes(app.screenshot()[16:20]) == 900


@pytest.mark.cell(args=["--fixed"])
def test_a_fixed_size(app):
    with pytest.raises(ActionError, match="wouldn't take the size 700x500"):
        app.resize(700, 500)
    button(app, "Last").click()
    has_logged(app, "started", "last")


@pytest.mark.cell(args=["--wide"])
def test_a_window_larger_than_the_screen_is_named(app):
    far = button(app, "Last")
    with pytest.raises(ActionError, match=r"larger than the screen, at 800x600"):
        app.mouse.click(1390, 20)
    if os.environ["DESKLANE_DISPLAY_SERVER"] == "x11":  # sway centres it, so this one shows.
        with pytest.raises(ActionError, match=r"larger than the screen, at 800x600"):
            far.click(timeout=200)
    button(app, "Fell").first.press("Space")
    has_logged(app, "started", "felled ash")
