import pytest
from helpers import button, has_logged, in_each, log_of

from desklane import ActionError, expect

pytestmark = pytest.mark.cell(app="gtk3")


@in_each("gtk3", "gtk4")
def test_modifiers_and_counts(app):
    app.get_by_text("ash").click()
    app.get_by_text("cedar").click(modifiers=["Shift"])
    expect(app.get_by_role("option", selected=True)).to_have_count(3)
    app.keyboard.down("Control")
    app.get_by_text("birch").click()
    expect(app.get_by_role("option", selected=False)).to_contain_text(["birch"])
    field = app.get_by_role("textbox").first
    field.fill("one two")
    app.keyboard.up("Control")
    field.click(click_count=3, position={"x": 12, "y": 10})
    app.keyboard.type("x")
    expect(field).to_have_value("x")


@pytest.mark.cell(args=["--keys"])
def test_a_held_key_stays_down_and_does_not_repeat(app):
    app.keyboard.down("Shift")
    app.keyboard.press("Shift+Home", delay=800)
    app.keyboard.press("KeyB")
    app.keyboard.type("c")
    has_logged(
        app,
        *("started", "Shift_L down", "Home down", "Home up", "B down", "B up"),
        *("Shift_L up", "c down", "c up", "Shift_L down"),
    )
    button(app, "Last").hover()
    app.mouse.down()
    expect(button(app, "Last")).to_be_focused()
    assert "last" not in log_of(app)


@pytest.mark.cell(args=["--game"])
def test_a_game_sees_a_plain_press(app):
    for _ in range(5):
        polls = log_of(app).count("polled")
        app.press("ArrowRight")
        assert log_of(app).count("polled") > polls
    # The cell before this one may have ended with a key and a button down.
    app.get_by_role("textbox").first.type("a")
    expect(app.get_by_role("textbox").first).to_have_value("a")


def test_bad_arguments(app):
    last = button(app, "Last")
    for options, message in [
        ({"modifiers": "Shift"}, "list of names"),
        ({"modifiers": ["Shfit"]}, 'did you mean "Shift"'),
        ({"position": (1, 2)}, "position is a point"),
        ({"position": {"x": 900, "y": 2}, "timeout": 0}, "doesn't show the position"),
        ({"click_count": 0}, "1 or more"),
        ({"delay": -1}, "milliseconds"),
    ]:
        with pytest.raises(ActionError, match=message):
            last.click(**options)
    with pytest.raises(ActionError, match="is a chord"):
        app.keyboard.down("Control+A")
    with pytest.raises(AttributeError, match=r"in desklane, use text\(\)"):
        last.inner_text()
    last.click()
    has_logged(app, "started", "last")


@pytest.mark.cell(refuses=["background_unavailable"], args=["--keys"])
def test_refused_in_the_background(app):
    last = button(app, "Last")
    actions = [
        *(last.hover, last.focus, app.close, app.maximize, app.restart),
        lambda: last.click(modifiers=["Shift"]),
        lambda: last.click(position={"x": 3, "y": 3}),
        lambda: last.click(delay=5),
        lambda: app.resize(500, 500),
        lambda: app.keyboard.down("Shift"),
        lambda: app.press("Alt+F4"),
        lambda: app.clipboard.write("a"),
        app.mouse.down,
    ]
    for action in actions:
        action()
    assert len(app._session.action_log.refusals) == len(actions)
    assert log_of(app) == ["started"]
    assert app.clipboard.read() == ""


@pytest.mark.cell(app="mousepad")
def test_a_click_leaves_a_submenu_open(app):
    app.get_by_role("menuitem", name="File", exact=True).click()
    app.get_by_role("menuitem", name="Edit", exact=True).click()
    convert = app.get_by_role("menuitem", name="Convert")
    convert.hover()
    expect(convert.get_by_role("menu")).to_be_visible()
    for _ in range(2):
        convert.click()
        expect(convert.get_by_role("menu")).to_be_visible()
    app.get_by_role("menuitem", name="Move", exact=True).click()
    expect(app.get_by_role("menuitem", name="Line Up")).to_be_visible()
