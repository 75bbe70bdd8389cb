"""Checks that the text which the tree claims is really drawn where the tree says."""

import difflib
import functools
import itertools
import re
import statistics
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from desklane.records.tree import CLIPPING_ROLES, PRESSED_ROLES, Node, Rect, opens_in_popup
from desklane.records.vision import RENDERS, Sidecar
from desklane.text import one_line, shorten
from desklane.vision.embedded.layout import Finding, Layout, scaled
from desklane.vision.embedded.pixels import crop, ink_in

_TEXT_ROLES = ("text", "heading", "paragraph", "caption", "cell", "status", "link")
_OVERLAYS = ("dialog", "alertdialog", "menu", "tooltip", "alert", "window")
_MAX_CLAIMS = 400


class Claim(NamedTuple):
    """A text that the tree says is in a box of the screen."""

    text: str
    box: Rect
    # A control may show an icon for its text, or show only under the pointer.
    is_optional: bool


def claims(layout: Layout, sidecar: Sidecar) -> Iterator[Finding]:
    """Yield a finding for claimed texts that aren't drawn, can't be read, or overlap."""
    found = _claims_of(sidecar.tree, layout) if sidecar.tree else []
    # A line that scrolls out of its box is given only the part that is left.
    least = 0.75 * statistics.median_low([claim.box.height for claim in found] or [0])
    found = [claim for claim in found if claim.box.height >= min(least, 14 * layout.scale)]
    faults = {claim: fault for claim in found if (fault := _fault(claim, layout))}
    for one, other in itertools.combinations(found, 2):
        shared = one.box.intersect(other.box)
        is_shared = shared.area > 0.3 * min(one.box.area, other.box.area)
        if is_shared and faults.get(one) == faults.get(other) == "can't be read":
            note = f'"{shorten(one.text, 60)}" and "{shorten(other.text, 60)}" overlap'
            yield Finding(RENDERS, 0.85, note, one.box.union(other.box))
    if not faults:
        return
    is_many = len(faults) >= max(0.4 * len(found), 2)
    absent = [c for c, fault in faults.items() if fault == "isn't drawn" and not c.is_optional]
    worst = max(absent or faults, key=lambda claim: len(claim.text))
    note = f'the tree has "{shorten(worst.text, 80)}", which {faults[worst]}'
    if len(faults) > 1:
        note += f"; {len(faults)} of its {len(found)} texts don't show"
    is_sure = is_many or (absent and len(worst.text) >= 5)
    region = functools.reduce(Rect.union, (claim.box for claim in absent or faults))
    yield Finding(RENDERS, 0.8 if is_sure else 0.5, note, region)


def _claims_of(tree: Node, layout: Layout) -> list[Claim]:
    """Return the tree's texts that nothing covers, cuts off or disables."""
    found: list[tuple[Claim, tuple[int, ...]]] = []
    covers: list[tuple[Rect, int]] = []
    modal: list[int] = []
    pending: list[tuple[Node, Rect, tuple[int, ...], bool]] = [(tree, layout.whole, (), False)]
    while pending:
        node, clip, ancestors, is_optional = pending.pop()
        box, ancestors = node.bounds and scaled(node.bounds, layout.scale), (*ancestors, id(node))
        clip = layout.whole if opens_in_popup(node) else clip
        is_optional = is_optional or node.role in (*PRESSED_ROLES, "tooltip", "combobox")
        if box and (node.role in _OVERLAYS or "popup" in node.states):
            covers.append((box, id(node)))
        if "modal" in node.states:
            modal.append(id(node))
        if "disabled" in node.states or node.role in ("img", "canvas"):
            continue
        text = one_line(node.text or (node.name if node.role == "text" else ""))
        is_text = node.role in _TEXT_ROLES and not node.children and len(_letters(text)) > 1
        # Text for screen readers alone is given a place too small to show in.
        if is_text and box and min(box.width, box.height) >= 8 and box.intersect(clip) == box:
            found.append((Claim(text, box, is_optional), ancestors))
        # A page's box that scrolls has no role of its own, but it takes the focus.
        scrolls = node.role in ("group", "generic") and "focusable" in node.states
        clip = box.intersect(clip) if box and (scrolls or node.role in CLIPPING_ROLES) else clip
        pending += [(child, clip, ancestors, is_optional) for child in node.children]
    return [
        claim
        for claim, ancestors in found
        if not modal or set(modal) & set(ancestors)
        if not any(
            _covers(box, claim, covers, ancestors) for box, by in covers if by not in ancestors
        )
    ][:_MAX_CLAIMS]


def _covers(
    box: Rect, claim: Claim, covers: list[tuple[Rect, int]], ancestors: tuple[int, ...]
) -> bool:
    """Return whether a box covers a claim. With no stacking order, the smaller one is on top."""
    own = min((each.area for each, by in covers if by in ancestors), default=box.area)
    return bool(box.intersect(claim.box).area) and box.area <= own


def _fault(claim: Claim, layout: Layout) -> str | None:
    if ink_in(crop(layout.pixels, claim.box)).is_absent:
        return "isn't drawn"
    lines = [
        line
        for line in layout.lines
        if line.box.intersect(claim.box).area > 0.4 * min(line.box.area, claim.box.area)
    ]
    wanted = _letters(claim.text)
    is_known = wanted.isascii() and 4 <= len(wanted) <= 200
    if not (is_known and lines and all(line.is_whole for line in lines)):
        return None
    read = _letters("".join(line.text or "" for line in lines))
    blocks = difflib.SequenceMatcher(None, wanted, read, autojunk=False).get_matching_blocks()
    same = sum(block.size for block in blocks if block.size > 1)
    # An ellipsis leaves only the start, and one line may hold several claims.
    return None if same >= 0.7 * max(min(len(wanted), len(read)), 3) else "can't be read"


def _letters(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text.casefold())
    return re.sub(r"[\W_]", "", plain)
