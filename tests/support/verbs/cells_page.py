import pytest
from helpers import button

from desklane import expect

pytestmark = pytest.mark.cell(app="web", targeting="page")


def test_frames_and_shadow_roots(app):
    button(app, "Near").click()
    expect(button(app, "Near done")).to_be_visible()
    app.get_by_test_id("shaded").click()
    expect(app.get_by_role("status")).to_have_text("shaded")
    app.get_by_placeholder("Card").fill("42")
    app.locator("#pay").click()
    expect(button(app, "Paid 42")).to_be_visible()
    expect(button(app, "Pay")).to_be_hidden()
    expect(app.get_by_test_id("coupon")).to_have_accessible_description("Ten letters")


def test_dialogs(app):
    status, seen = app.get_by_role("status"), []
    button(app, "Remove").click()
    expect(status).to_have_text("false")
    app.once("dialog", lambda dialog: dialog.accept("Ada"))
    button(app, "Rename").click()
    expect(status).to_have_text("Ada")
    app.on("dialog", lambda dialog: (seen.append((dialog.type, dialog.message)), dialog.accept()))
    button(app, "Remove").click()
    expect(status).to_have_text("true")
    assert seen == [("confirm", "Sure <b>?")]


@pytest.mark.cell(targeting="ax")
def test_by_the_tree(app):
    app.get_by_placeholder("Coupon").fill("ten")
    expect(app.get_by_test_id("code")).to_have_value("ten")
