"""Windows' own widgets: a text field, a menu bar, a modal box, and a window that hangs."""

import sys
from contextlib import closing

import pytest
import win32gui

from desklane.config.model import DesktopConfig
from desklane.desktop import start_desktop
from desklane.desktop.keys import keys_for
from desklane.desktop.protocol import NotRespondingError
from desklane.driver.waiting import attempts
from desklane.system.process.managed import ManagedProcess

APP = """
import time, win32con as w, win32gui as gui

def handle(window, message, first, second):
    if message == w.WM_SETFOCUS:
        gui.SetFocus(field)
    elif message == w.WM_COMMAND and second == field:
        gui.SetWindowText(window, gui.GetWindowText(field))
    elif message == w.WM_APP:
        gui.MessageBox(window, "Sure?", "Question", w.MB_OK)
    elif message == w.WM_APP + 1:
        gui.SetWindowText(window, "asleep")
        time.sleep(600)
    return gui.DefWindowProc(window, message, first, second)

kind = gui.WNDCLASS()
kind.lpszClassName, kind.lpfnWndProc, field = "Native", handle, -1
gui.RegisterClass(kind)
gui.AppendMenu(menu := gui.CreateMenu(), w.MF_STRING, 1, "File")
window = gui.CreateWindow("Native", "", w.WS_OVERLAPPEDWINDOW, 60, 60, 400, 200, 0, menu, 0, None)
field = gui.CreateWindow("EDIT", "", w.WS_CHILD | w.WS_VISIBLE, 0, 0, 380, 30, window, 0, 0, None)
gui.ShowWindow(window, w.SW_SHOW)
gui.PumpMessages()
"""
ASK, HANG = 0x8000, 0x8001


def eventually(read):
    for _ in attempts(30_000):
        if found := read():
            return found
    pytest.fail("it never came about")


@pytest.fixture
def desktop(tmp_path):
    with closing(start_desktop(DesktopConfig(), tmp_path / "log")) as desktop:
        yield desktop


@pytest.fixture
def windows(desktop, tmp_path):
    with ManagedProcess([sys.executable, "-c", APP], log=tmp_path / "app.log") as app:

        def windows():
            return [window for window in desktop.windows.stack() if window.pid in app]

        (main,) = eventually(windows)
        eventually(lambda: desktop.windows.activate(main) or desktop.windows.active() == main.id)
        yield windows


def test_any_text_arrives_whole_and_in_order(desktop, windows):
    text = "Caf\xe9 \u041f\u0440\u0438 \u65e5\u672c \U0001f600 ^`~'\"@ Aa1"
    (main,) = windows()
    for key in keys_for(text):
        desktop.input.press([], key, main)
    eventually(lambda: windows()[0].title == text)


def test_the_menu_bar_is_the_windows_own_and_a_message_box_is_modal(desktop, windows):
    (main,) = windows()
    assert main.outer.y <= main.bounds.y < win32gui.ClientToScreen(main.id, (0, 0))[1]
    win32gui.PostMessage(main.id, ASK, 0, 0)
    box = eventually(lambda: next((w for w in windows() if w.title == "Question"), None))
    assert (box.is_modal, box.is_dialog, box.is_popup, main.is_modal) == (True, True, False, False)
    assert [n for n in desktop.windows.oldest_first() if n in (main.id, box.id)] == [
        main.id,
        box.id,
    ]
    desktop.windows.activate(main)
    eventually(lambda: desktop.windows.active() == box.id)


def test_a_window_that_hangs_is_told_and_can_still_be_pictured(desktop, windows):
    (main,) = windows()
    desktop.windows.catch_up(main)
    win32gui.PostMessage(main.id, HANG, 0, 0)
    (main,) = eventually(lambda: [window for window in windows() if window.title == "asleep"])
    with pytest.raises(NotRespondingError):
        desktop.windows.catch_up(main)
    assert desktop.picture([main], main.bounds).getbbox()
