"""What every fixture app is asked to do. Each has the same widgets and keeps the same journal."""

from collections.abc import Callable
from typing import NamedTuple

import pytest

from desklane import App, Locator, expect

UNICODE = "Café Привет 日本語"


class Scenario(NamedTuple):
    """After `act`, the journal's last entry is `entry`, and the app's status line shows it."""

    action: str
    act: Callable[[App], object]
    entry: tuple[str, str]
    targeting: str = "ax"


def button(app: App, name: str) -> Locator:
    return app.get_by_role("button", name=name, exact=True)


def note(app: App) -> Locator:
    return app.get_by_role("textbox", name="Note")


def centre_of(locator: Locator) -> tuple[int, int]:
    box = locator.bounding_box()
    return box["x"] + box["width"] // 2, box["y"] + box["height"] // 2


def click_by_pixel(app: App) -> None:
    app.mouse.click(*centre_of(button(app, "Count")))


def press_hotkey(app: App) -> None:
    expect(note(app)).to_be_visible()
    app.press("Control+K")


def choose_colour(app: App) -> None:
    colour = app.get_by_role("combobox", name="Colour")
    expect(colour).to_have_value("Red")
    colour.select_option("Blue")
    expect(colour).to_have_value("Blue")


def answer_dialog(app: App) -> None:
    button(app, "Ask").click()
    app.get_by_role("dialog", name="Question").get_by_role("button", name="Confirm").click()


SCENARIOS = [
    Scenario("left_click", lambda app: button(app, "Count").click(), ("count", "1")),
    Scenario("left_click", click_by_pixel, ("count", "1"), "px"),
    Scenario("double_click", lambda app: button(app, "Pad").dblclick(), ("pad", "double")),
    Scenario("right_click", lambda app: button(app, "Pad").right_click(), ("pad", "right")),
    Scenario("type_text", lambda app: note(app).type(" No. 2!"), ("text", "draft No. 2!")),
    Scenario("set_value", lambda app: note(app).fill(UNICODE), ("text", UNICODE)),
    Scenario("press_key", lambda app: note(app).press("Enter"), ("submit", "draft")),
    Scenario("hotkey", press_hotkey, ("hotkey", "Control+K")),
    Scenario("check", lambda app: app.get_by_role("checkbox").check(), ("agree", "true")),
    Scenario("select_option", choose_colour, ("colour", "Blue")),
    Scenario("scroll", lambda app: app.get_by_label("Rows").scroll(dy=3), ("scroll", "down")),
    Scenario(
        "drag", lambda app: button(app, "Token").drag_to(button(app, "Tray")), ("drop", "Token")
    ),
    Scenario("dialog", answer_dialog, ("dialog", "confirmed")),
]


def every_scenario(app: str) -> pytest.MarkDecorator:
    cells = []
    for scenario in SCENARIOS:
        cell_id = f"{app}-{scenario.action}-{scenario.targeting}"
        mark = pytest.mark.cell(
            app=app,
            cell_id=cell_id,
            action=scenario.action,
            targeting=scenario.targeting,
            driver_route="linux_x_test",
            oracles=["fixture_state", "ax_state"],
        )
        cells.append(pytest.param(scenario, marks=mark, id=cell_id))
    return pytest.mark.parametrize("scenario", cells)


def journal(app: App) -> list[tuple[str, ...]]:
    text = (app.home / ".local/state/journal.tsv").read_text(encoding="utf-8")
    return [tuple(line.split("\t")) for line in text.splitlines()]


def play(app: App, scenario: Scenario) -> None:
    scenario.act(app)
    expect.poll(lambda: journal(app)[-1]).to_equal(scenario.entry)
    expect(app.get_by_text(": ".join(scenario.entry), exact=True)).to_be_visible()
