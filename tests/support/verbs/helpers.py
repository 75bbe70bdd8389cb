import pytest

from desklane import expect


def in_each(*apps, **mark):
    cells = [pytest.param(marks=pytest.mark.cell(app=app, **mark), id=app) for app in apps]
    return pytest.mark.parametrize((), cells)


def button(app, name):
    return app.get_by_role("button", name=name, exact=True)


def log_of(app):
    return (app.home / "log").read_text().splitlines()


def has_logged(app, *lines):
    expect.poll(lambda: log_of(app)).to_equal(list(lines))
