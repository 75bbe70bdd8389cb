"""The one table from which the cells of every fixture app come."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

import pytest
import scenarios as do
from fixtures import UNICODE, expect_entry, journal

from desklane import App, expect

HARNESSES = ("chromium", "webkitgtk", "gtk3", "gtk4", "adwaita", "qt6")
ON_WAYLAND = os.environ.get("DESKLANE_DISPLAY_SERVER") == "wayland"
INPUT = "linux_wayland_virtual_pointer" if ON_WAYLAND else "linux_x_test"
ACTION, VALUE, CDP, MIXED = "linux_at_spi_action", "linux_at_spi_value", "cdp", "composite"
# The driver must refuse; and there is no cell, for the reason given beside it.
NO, NONE = "refused", None
# Keys for a window without the focus, alone and after a click. Wayland carries none.
POSTED, BOTH = (NO, NO) if ON_WAYLAND else ("linux_x_send_event", MIXED)
GUARDS = ["focus", "z_order", "cursor", "no_leaked_input"]


def each(way: str | None) -> tuple[str | None, ...]:
    return (way,) * len(HARNESSES)


def only(*harnesses: str) -> tuple[str | None, ...]:
    return tuple(INPUT if harness in harnesses else NONE for harness in HARNESSES)


class Row(NamedTuple):
    """After `act`, the journal ends in `entry`. A way is a route, NO or NONE, for each harness."""

    act: Callable[[do.ByLocator], None]
    entry: tuple[str, str]
    background_ax: tuple[str | None, ...] = each(NONE)
    background_px: tuple[str | None, ...] = each(NONE)
    foreground: tuple[str | None, ...] = each(INPUT)
    # In Chromium alone: in the foreground, and in the background.
    page: tuple[str | None, str | None] = (NONE, CDP)
    # Where the driver refuses: the part of `act` that ends in the refusal.
    until_refused: Callable[[do.ByLocator], None] | None = None


def click_note(hand: do.ByLocator) -> None:
    hand.click(do.note(hand.app))


# A new window of Chromium takes the focus. tests/test_toolkits.py shows that the guards catch it.
# Under sway, every new window does.
CHILD = each(NONE) if ON_WAYLAND else (NONE, *each(ACTION)[1:])
NATIVE_VALUE = (NO, NO, VALUE, VALUE, VALUE, VALUE)
SAVE = (NO, NO, MIXED, MIXED, MIXED, MIXED)
KEY = (NO, POSTED, POSTED, NO, NO, POSTED), (NO, BOTH, BOTH, NO, NO, BOTH)
HOTKEY = (NO, POSTED, POSTED, NO, NO, NO), (NO, BOTH, BOTH, NO, NO, NO)

# Each by ax and by px, in the foreground and in the background; and in Chromium, by page.
INPUTS = [
    Row(do.left_click, ("count", "1"), each(ACTION), each(ACTION), page=(CDP, CDP)),
    Row(do.right_click, ("pad", "right"), each(NO), each(NO), page=(CDP, NO)),
    Row(do.double_click, ("pad", "double"), each(NO), each(NO), page=(CDP, NO)),
    Row(do.type_text, ("text", f"draft {UNICODE}"), NATIVE_VALUE, each(NO)),
    Row(do.press_key, ("key", "F2"), *KEY),
    Row(do.hotkey, ("hotkey", "Control+K"), *HOTKEY),
    Row(do.scroll, ("scroll", "down"), NATIVE_VALUE, NATIVE_VALUE),
    Row(do.drag, ("drop", "Token"), each(NO), each(NO), page=(CDP, NO)),
    Row(do.child_window, ("child", "greeted"), CHILD, CHILD, page=(CDP, NONE)),
    Row(do.editor_save, ("editor", "saved"), SAVE, SAVE, until_refused=do.write_document),
]
# Each by ax in the foreground; and in Chromium, by page.
WIDGETS = [
    Row(do.set_value, ("text", UNICODE)),
    Row(do.check, ("agree", "true")),
    Row(do.select_option, ("colour", "Blue")),
    # libadwaita has no menu bars; its menu is below.
    Row(do.menu, ("menu", "Reset"), foreground=only(*set(HARNESSES) - {"adwaita"})),
    Row(do.modal_dialog, ("dialog", "confirmed")),
    Row(do.tab_and_slider, ("volume", "7"), foreground=each(MIXED)),
    Row(do.list_and_table, ("planet", "Neptune")),
    # Chromium's file dialog is in no tree.
    Row(
        do.file_dialog,
        ("file", "notes é.txt"),
        foreground=(NONE, *each(INPUT)[1:]),
        page=(NONE, NONE),
    ),
    Row(do.modified_click, ("pad", "Shift+middle"), page=(CDP, NO), until_refused=do.control_click),
    Row(do.hover, ("count", "1"), page=(NONE, NONE)),
    Row(do.held_key_and_button, ("drop", "Token"), page=(CDP, NONE)),
    Row(do.clear_and_clipboard, ("text", UNICODE), page=(CDP, NONE)),
    Row(do.scroll_into_view, ("scroll", "down"), foreground=each(MIXED), page=(NONE, MIXED)),
    Row(do.resize_and_restart, ("count", "1"), page=(CDP, NONE)),
    # The rest are about GTK 4 and the widgets of libadwaita.
    *(
        Row(act, entry, foreground=only("gtk4", "adwaita"), page=(NONE, NONE))
        for act, entry in [
            (do.padded_list, ("item", "5")),
            (do.long_drop_down, ("shelf", "42")),
            (do.narrow_spin_button, ("copies", "6")),
            (do.context_menu, ("text", "")),
        ]
    ),
    *(
        Row(act, entry, foreground=only("adwaita"), page=(NONE, NONE))
        for act, entry in [
            (do.popover_menu, ("menu", "Reset")),
            (do.popover_form, ("tag", "rush")),
            (do.switch_row, ("gift", "true")),
            (do.spin_row, ("quantity", "12")),
            (do.alert_dialog, ("alert", "discard")),
        ]
    ),
]


class Cell(NamedTuple):
    row: Row
    targeting: str
    delivery: str
    way: str | None


def cells_of(harness: str) -> Iterator[Cell]:
    column = HARNESSES.index(harness)
    for row in INPUTS:
        for targeting, background in (("ax", row.background_ax), ("px", row.background_px)):
            yield Cell(row, targeting, "foreground", row.foreground[column])
            yield Cell(row, targeting, "background", background[column])
    for row in WIDGETS:
        yield Cell(row, "ax", "foreground", row.foreground[column])
    if harness == "chromium":
        for row in (*INPUTS, *WIDGETS):
            for delivery, way in zip(("foreground", "background"), row.page, strict=True):
                yield Cell(row, "page", delivery, way)


def mark_for(harness: str, cell: Cell) -> pytest.MarkDecorator:
    action = cell.row.act.__name__
    oracles = ["fixture_state", "protocol" if cell.targeting == "page" else "ax_state"]
    outcome = (
        {"refuses": ["background_unavailable"]} if cell.way == NO else {"driver_route": cell.way}
    )
    return pytest.mark.cell(
        app=harness,
        cell_id=f"{harness}-{action}-{cell.targeting}-{cell.delivery}",
        action=action,
        targeting=cell.targeting,
        delivery=cell.delivery,
        oracles=oracles + GUARDS * (cell.delivery == "background"),
        **outcome,
    )


def every_cell(*harnesses: str, targeting: str = "") -> pytest.MarkDecorator:
    marked = [
        (cell, mark_for(harness, cell))
        for harness in harnesses
        for cell in cells_of(harness)
        if cell.way and targeting in ("", cell.targeting)
    ]
    return pytest.mark.parametrize(
        "cell", [pytest.param(c, marks=mark, id=mark.kwargs["cell_id"]) for c, mark in marked]
    )


def play(app: App, cell: Cell) -> None:
    hand = do.HANDS[cell.targeting](app)
    if cell.way != NO:
        cell.row.act(hand)
        expect_entry(app, *cell.row.entry)
        return
    # By pixel, typing starts with a click into the field, and that is what is refused.
    is_click_first = (cell.row.act, cell.targeting) == (do.type_text, "px")
    (click_note if is_click_first else cell.row.until_refused or cell.row.act)(hand)
    expect(app.get_by_text("ready", exact=True)).to_be_visible()
    assert journal(app) == []
