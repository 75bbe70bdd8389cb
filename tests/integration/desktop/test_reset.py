"""What a cell leaves in the keyboard, the pointer and the clipboard doesn't reach the next one."""

import subprocess
from contextlib import closing

import pytest
from Xlib import XK, X
from Xlib.display import Display

from desklane.config.model import DesktopConfig
from desklane.desktop.wayland.wire import WaylandClient
from desklane.plugin.resources import Resources

CAPS_LOCK, SHIFT, NEXT_GROUP = 66, 50, 135


@pytest.fixture
def resources(tmp_path):
    with closing(Resources(tmp_path)) as resources:
        yield resources


@pytest.fixture
def x11(resources, tmp_path, monkeypatch):
    """A desktop, its variables, and a client with a window that has the focus."""
    desktop = resources.desktop(DesktopConfig(size="320x240"))
    env = desktop.environment(tmp_path)
    monkeypatch.setenv("XAUTHORITY", env["XAUTHORITY"])
    client = Display(env["DISPLAY"])
    options = {"override_redirect": True, "event_mask": X.KeyPressMask}
    window = client.screen().root.create_window(0, 0, 9, 9, 0, 0, **options)
    window.map()
    window.set_input_focus(X.RevertToParent, X.CurrentTime)
    client.sync()
    return desktop, env, client, window


def tap(client, code):
    for kind in (X.KeyPress, X.KeyRelease):
        client.xtest_fake_input(kind, code)
    client.sync()


def last_key(client):
    client.sync()
    events = [client.next_event() for _ in range(client.pending_events())]
    return [(event.detail, event.state) for event in events if event.type == X.KeyPress][-1]


def test_keys_buttons_locks_and_selections_are_let_go(resources, x11):
    desktop, _, client, window = x11
    desktop.input.press([], "Ж", window)
    tap(client, CAPS_LOCK)
    client.xtest_fake_input(X.KeyPress, SHIFT)
    client.xtest_fake_input(X.ButtonPress, 3)
    selections = [client.get_atom(name) for name in ("CLIPBOARD", "PRIMARY")]
    for selection in selections:
        window.set_selection_owner(selection, X.CurrentTime)
    assert window.query_pointer().mask == X.LockMask | X.ShiftMask | X.Button3Mask

    assert resources.desktop(desktop.appearance) is desktop
    assert (window.query_pointer().mask, any(client.query_keymap())) == (0, False)
    assert [client.get_selection_owner(selection) for selection in selections] == [X.NONE] * 2


def test_a_key_is_typed_in_the_current_group_and_without_caps_lock(resources, x11):
    desktop, env, client, window = x11
    subprocess.run(["setxkbmap", "us,de,fr", "-option", "grp:menu_toggle"], env=env, check=True)
    for code in (NEXT_GROUP, NEXT_GROUP, CAPS_LOCK):
        tap(client, code)
    desktop.input.press([], "a", window)
    # On a French keyboard, A is where Q is on an American one.
    code, state = last_key(client)
    assert (code, state & (X.LockMask | X.ShiftMask)) == (client.keysym_to_keycode(XK.XK_q), 0)
    assert window.query_pointer().mask & X.LockMask
    assert resources.desktop(desktop.appearance) is not desktop


def test_wayland_loses_its_selections_and_another_layout(resources, tmp_path):
    desktop = resources.desktop(DesktopConfig(server="wayland", size="320x240"))
    env, cancelled = desktop.environment(tmp_path), []
    with closing(WaylandClient(env["WAYLAND_DISPLAY"])) as client:
        manager = client.bind("zwlr_data_control_manager_v1", 2)
        device = client.create(manager, 1, client.bind("wl_seat"))
        for set_selection in (0, 2):
            client.send(device, set_selection, client.create(manager, 0, listener=cancelled.append))
        client.sync()
        assert not cancelled
        assert resources.desktop(desktop.appearance) is desktop
        client.sync()
        assert [event.opcode for event in cancelled] == [1, 1]
    subprocess.run(["swaymsg", "input * xkb_layout fr"], env=env, check=True)
    assert resources.desktop(desktop.appearance) is not desktop
