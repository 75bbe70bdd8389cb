"""Which windows are taken for splash screens."""

import pytest

from desklane.desktop.protocol import Window
from desklane.driver.splash import splash_kind
from desklane.records.tree import Node, Rect

BOX = Rect(0, 0, 300, 200)
DECLARED, BARE = {"is_splash": True, "is_frameless": True}, {"is_frameless": True}


@pytest.mark.parametrize(
    ("facts", "role", "name", "on_x11", "on_wayland"),
    [
        (DECLARED, "img", "", "declared", "declared"),
        (DECLARED, "button", "Go", "possible", "possible"),
        (BARE, "button", "Start loading", None, None),
        (BARE, "progressbar", "", "likely", "likely"),
        (BARE, "text", "Loading plug-ins", "likely", "likely"),
        (BARE, "text", "12:30", "possible", "possible"),
        ({}, "text", "Starting", None, "likely"),
        ({}, "text", "Hello", None, None),
    ],
)
def test_a_splash_screen_has_no_frame_and_no_controls(facts, role, name, on_x11, on_wayland):
    window = Window(1, 1, BOX, False, 1, BOX, **facts)
    top = Node(role="window", name="", children=[Node(role=role, name=name, children=[])])
    kinds = [splash_kind(window, top, has_tree=True, is_wayland=on) for on in (False, True)]
    assert kinds == [on_x11, on_wayland]


def test_a_bare_window_of_an_app_without_a_tree_is_none():
    window = Window(1, 1, BOX, False, 1, BOX, **BARE)
    assert splash_kind(window, None, has_tree=False, is_wayland=False) is None
