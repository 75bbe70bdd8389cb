"""Filters and combinations never take what wasn't read for an absence."""

from desklane.desktop.gaps import new_gap
from desklane.driver import filters, query
from desklane.driver.query import Query
from desklane.records.tree import Node


def node(role, name="", *children):
    return Node(role=role, name=name, children=list(children))


def role(name, label=None):
    return Query((query.by_role(name, label, False),))


def outcome(found_by, tree):
    found = found_by.search(tree)
    return [widget.name for widget in found.nodes], len(found.unknowns)


TREE = node(
    "application",
    "",
    node("group", "whole", node("text", "Mars"), node("button", "a")),
    node("group", "partly read", node("button", "b"), new_gap("text", "what is drawn")),
    node("group", "empty"),
)


def groups(**given):
    arguments = dict.fromkeys(("has_text", "has_not_text", "has", "has_not")) | given
    return role("group").then(filters.by_content(**arguments))


def test_a_text_that_may_be_in_a_gap_is_neither_there_nor_absent():
    assert outcome(groups(has_text="mars"), TREE) == (["whole"], 1)
    assert outcome(groups(has_not_text="mars"), TREE) == (["empty"], 1)


def test_the_doubt_reaches_what_the_uncertain_match_holds():
    assert outcome(groups(has_text="Venus").then(*role("button").steps), TREE) == ([], 1)


def test_a_gap_that_can_hold_no_such_widget_leaves_no_doubt():
    assert outcome(groups(has_not=role("button")), TREE) == (["empty"], 0)
    assert outcome(groups(has=role("button", "b")), TREE) == (["partly read"], 0)


def test_the_first_match_is_uncertain_behind_an_uncertain_one():
    assert outcome(groups(has_not_text="mars").then(query.by_index(0)), TREE) == ([], 1)


def test_or_keeps_the_order_of_the_tree_and_counts_a_widget_once():
    either = role("button", "b").then(filters.either(role("button"), "button"))
    assert outcome(either, TREE) == (["a", "b"], 0)


def test_and_keeps_a_doubt():
    assert outcome(role("group").then(filters.both(groups(has_text="Venus"))), TREE) == ([], 1)
