"""Cells that must fail."""

import pytest
from helpers import button

from desklane import expect

pytestmark = pytest.mark.cell(app="gtk3")


def test_unchecked_status(app):
    button(app, "Fail").click()
    app.wait_for_exit()
    assert app.home.exists()


def test_crash(app):
    button(app, "Abort").click()
    assert app.wait_for_exit() != 0


def test_never_launched(launch):
    assert launch.__doc__


def test_bad_home(launch):
    expect(launch(home="sead")).to_have_title("Main")


@pytest.mark.cell(app="web", targeting="page")
def test_failing_handler(app):
    app.on("dialog", lambda dialog: pytest.fail("not this one"))
    button(app, "Remove").click()
    expect(app.get_by_role("status")).to_have_text("false")
