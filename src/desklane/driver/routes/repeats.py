"""Pressing a button twice without the pointer.

Apps such as galculator hold a button down for 0.1 s when a key or an accessibility action presses
it, and drop a second press that comes meanwhile.
"""

import time
from collections.abc import Iterable, Iterator

from desklane.driver.stage import Stage
from desklane.driver.targeting import Target

__tracebackhide__ = True

_HELD_SECONDS = 0.12

Chord = tuple[list[str], str]


def await_release(stage: Stage, pressed: object) -> None:
    """Call before pressing that key or widget."""
    if pressed in stage.recent_presses:
        # The app's timer starts when it reads the press, and fires only when the app runs.
        stage.app.catch_up()
        time.sleep(_HELD_SECONDS)
        stage.app.catch_up()
        stage.recent_presses.clear()
    stage.recent_presses.add(pressed)


def paced(stage: Stage, target: Target, chords: Iterable[Chord]) -> Iterator[Chord]:
    """Each chord, once it can't be dropped. In a field, a character presses no button."""
    is_field = any("editable" in node.states for node in target.typed_into())
    for modifiers, key in chords:
        if len(key) == 1 and ("Alt" in modifiers or not is_field):
            await_release(stage, key)
        yield modifiers, key
