"""Key names and chords."""

import pytest

from desklane.desktop.keys import parse_chord
from desklane.errors import ActionError


@pytest.mark.parametrize(
    ("chord", "parsed"),
    [
        ("Enter", ([], "Enter")),
        ("A", ([], "A")),
        ("+", ([], "+")),
        ("Control++", (["Control"], "+")),
        ("ctrl+S", (["Control"], "s")),
        ("Control+Shift+left", (["Control", "Shift"], "ArrowLeft")),
    ],
)
def test_chords(chord, parsed):
    assert parse_chord(chord) == parsed


@pytest.mark.parametrize(("chord", "hint"), [("Entre", "Enter"), ("Contrl+a", "Control"), ("", "")])
def test_a_wrong_key_gets_a_suggestion(chord, hint):
    with pytest.raises(ActionError, match=f"unknown key.*{hint}"):
        parse_chord(chord)
