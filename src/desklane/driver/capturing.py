"""Taking a capture: a still picture, with the tree and the console as they were then."""

import time
from pathlib import Path

from msgspec.structs import replace
from PIL import Image

from desklane.driver.app_session import AppSession
from desklane.driver.page.channels import remedy_for
from desklane.driver.query import require_str
from desklane.driver.waiting import attempts
from desklane.errors import ActionError
from desklane.evidence.captures import file_name, keep_capture
from desklane.evidence.turn_writer import png_bytes
from desklane.records.tree import Node, Rect
from desklane.records.vision import Sidecar
from desklane.redaction import redact

__tracebackhide__ = True

# Longer than the steps of a spinner, and shorter than the blink of a caret.
_STILL_FOR, _PATIENCE_MS = 0.15, 3000


def require_name(name: str, what: str) -> None:
    if not file_name(require_str(name)):
        raise ActionError(f"{what} needs a letter or a digit, which {name!r} lacks")


def still_screen(session: AppSession, expectation: str) -> tuple[Image.Image, Sidecar]:
    """The sidecar's tree is in the image's pixels."""
    session.require_main_window()
    earlier = session.sight()
    for _ in attempts(_PATIENCE_MS):
        time.sleep(_STILL_FOR)
        sight = session.sight()
        if is_still := sight.image == earlier.image:
            break
        earlier = sight
    if not sight.image:
        raise ActionError(f'app "{session.app.name}" gave no picture')
    session.action_log.note_read("pixels")
    return sight.image, Sidecar(
        expectation=redact(require_str(expectation)),
        tree=moved_into(sight.tree, sight.area),
        still=is_still,
        cell_id=session.case.cell_id,
        recording=session.folder.name,
    )


def capture(session: AppSession, surface: str, expectation: str, theme: str | None) -> Path:
    theme = session.desktop.appearance.theme if theme is None else theme
    require_name(surface, "a capture's surface")
    require_name(theme, "a capture's theme")
    image, sidecar = still_screen(session, expectation)
    sidecar.surface, sidecar.theme = redact(surface), theme
    with session.app.responding():
        heard = session.app.console.take()
    if not heard:
        cause = f'a capture holds the console of app "{session.app.name}", which no pipe reaches'
        raise ActionError(cause, fix=remedy_for(session.app.name))
    errors, failures = heard
    sidecar.network_failures = list(map(redact, failures))
    pieces = session.app.project.vision.ignore_console
    ignored = [error for error in errors if any(piece in error for piece in pieces)]
    sidecar.console_errors = [redact(error) for error in errors if error not in ignored]
    sidecar.ignored_console_errors = list(map(redact, ignored)) or None
    return keep_capture(session.folder, png_bytes(image), sidecar)


def moved_into(node: Node, area: Rect) -> Node:
    box = node.bounds
    return replace(
        node,
        name=redact(node.name),
        text=node.text and redact(node.text),
        bounds=box and Rect(box.x - area.x, box.y - area.y, box.width, box.height),
        children=[moved_into(child, area) for child in node.children],
    )
