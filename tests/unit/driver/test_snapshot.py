"""Writing, parsing and matching outlines of a tree."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desklane.driver.snapshot import fits, parse, render
from desklane.errors import ActionError
from desklane.records.tree import Node


def node(role, name="", *children, **fields):
    return Node(role=role, name=name, children=list(children), **fields)


FORM = node(
    "window",
    "Order",
    node(
        "generic",
        "",
        node("checkbox", "Gift", states=["checked"]),
        node("textbox", "Note", text="no"),
        node("slider", "Count", value=7.0),
    ),
    node("toolbar", "", node("button", "Save", node("text", "Save")), node("button", "Quit")),
)


def test_an_outline_leaves_out_plain_boxes_and_repeated_labels():
    assert render(FORM).splitlines() == [
        '- window "Order":',
        '  - checkbox "Gift" [checked]',
        '  - textbox "Note": no',
        '  - slider "Count": 7',
        "  - toolbar:",
        '    - button "Save"',
        '    - button "Quit"',
    ]


@pytest.mark.parametrize(
    ("outline", "holds"),
    [
        ("- window", True),
        ('- checkbox\n- button "Quit"', True),
        ("- button\n- button", True),
        ("- window:\n  - toolbar:\n    - button /^Q/", True),
        ("\r\n    - textbox: no\r\n    - slider: /[67]/\r\n", True),
        ("- checkbox [checked] [disabled=false]", True),
        ('- button "Quit"\n- checkbox', False),
        ("- button\n- button\n- button", False),
        ("- toolbar:\n  - checkbox", False),
        ("- toolbar\n- button", False),
        ('- button "Sav"', False),
        ("- textbox: yes", False),
        ("- checkbox [checked=false]", False),
    ],
)
def test_a_part_of_the_tree_in_its_order(outline, holds):
    assert fits(parse(outline), FORM) == holds


@pytest.mark.parametrize(
    ("outline", "phrase"),
    [
        ("", "lists no widget"),
        ('button "Save"', "lists no widget"),
        ("- buton", 'did you mean "button"'),
        ("- button Save", "can't have the line"),
        ("- button [chekced]", 'did you mean "checked"'),
        ("- button /(/", "pattern"),
        ('- button "\\q"', "no YAML"),
        ("- a: b: c", "no YAML"),
        ('- text: "\\UFFFFFFFF"', "no YAML"),
        ("- text: /a{99999999999999999999}/", "pattern"),
        pytest.param("- " * 2000, "no YAML", id="deep-list"),
        pytest.param(f"- text: /{'(' * 2000}/", "pattern", id="deep-pattern"),
    ],
)
def test_a_wrong_outline_is_an_error_and_not_a_mismatch(outline, phrase):
    with pytest.raises(ActionError, match=phrase):
        parse(outline)


@given(st.text(max_size=12), st.text(max_size=12))
def test_a_tree_fits_its_own_outline(name, text):
    tree = node("group", name, node("textbox", name, text=text), node("text", text))
    assert fits(parse(render(tree)), tree)
