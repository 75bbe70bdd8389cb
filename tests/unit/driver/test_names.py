"""Widgets that go by a second name or role."""

from desklane.driver import query
from desklane.driver.query import Query
from desklane.records.tree import NAMED_BY_TOOLTIP, Node


def node(role, name, *states):
    return Node(role=role, name=name, states=[*states], children=[])


def names(role, name, *nodes):
    tree = Node(role="application", name="", children=[*nodes])
    return [found.name for found in Query((query.by_role(role, name, False),)).find(tree)]


def test_a_tooltip_names_a_button_only_if_no_other_matches():
    icon, plain = node("button", "Save as draft", NAMED_BY_TOOLTIP), node("button", "Save")
    assert names("button", "Save", icon, plain) == ["Save"]
    assert names("button", "draft", icon, plain) == ["Save as draft"]
    assert names("button", None, icon, plain) == ["Save as draft", "Save"]


def test_a_modal_window_is_a_dialog_too():
    windows = node("window", "Main"), node("window", "Tone", "modal")
    assert names("dialog", None, *windows) == ["Tone"]
    assert names("window", None, *windows) == ["Main", "Tone"]
