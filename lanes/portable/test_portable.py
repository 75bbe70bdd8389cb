"""The cells for Windows and macOS. They name no route, since those differ between the two."""

import pytest
import scenarios as do
from fixtures import button, expect_entry
from matrix import INPUTS, MIXED, NO, WIDGETS, Cell, mark_for, play

HARNESSES = ("qt6", "chromium")
ROWS = {row.act: row for row in (*INPUTS, *WIDGETS)}
IN_FRONT = (
    *(do.left_click, do.right_click, do.double_click, do.type_text, do.press_key, do.hotkey),
    *(do.scroll, do.drag),
)
CELLS = [
    *(Cell(ROWS[act], by, "foreground", MIXED) for act in IN_FRONT for by in ("ax", "px")),
    *(Cell(ROWS[act], "ax", "foreground", MIXED) for act in (do.set_value, do.check)),
    Cell(ROWS[do.left_click], "ax", "background", MIXED),
    Cell(ROWS[do.right_click], "ax", "background", NO),
]
MARKED = [(cell, mark_for(harness, cell)) for harness in HARNESSES for cell in CELLS]


@pytest.mark.parametrize(
    "cell", [pytest.param(cell, marks=mark, id=mark.kwargs["cell_id"]) for cell, mark in MARKED]
)
def test_portable(app, cell):
    play(app, cell)


@pytest.mark.cell(app="qt6", action="bring_to_front")
def test_bring_to_front(app):
    app.minimize()
    app.bring_to_front()
    button(app, "Count").click()
    expect_entry(app, "count", "1")
