"""Generates a tone in Audacity, and exports it."""

import wave

import pytest

from desklane import expect


def choose(app, *names):
    for name in names:
        app.get_by_role("menuitem", name=name, exact=True).click()


def seconds_of(path):
    with wave.open(str(path)) as sound:
        return sound.getnframes() / sound.getframerate()


@pytest.mark.cell(app="audacity")
def test_a_tone_is_exported(app):
    app.get_by_role("window", name="Welcome").get_by_role("button", name="OK").click()
    choose(app, "Generate", "Tone...")
    dialog = app.get_by_role("dialog", name="Tone")
    dialog.get_by_role("combobox").select_option("Square")
    dialog.get_by_role("button", name="Generate").click()
    expect(dialog).to_be_hidden()

    choose(app, "File", "Export", "Export as WAV")
    app.get_by_role("dialog", name="Export Audio").choose_file(path := app.home / "tone.wav")
    app.get_by_role("dialog", name="Metadata").get_by_role("button", name="OK").click()
    expect.poll(lambda: seconds_of(path), timeout=20_000).to_equal(30)
