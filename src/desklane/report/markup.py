"""The building blocks of Markdown. Text from outside goes in code spans, where it stays text."""

import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

from desklane.text import one_line, printable, shorten

_NOTE_BYTES = 200


def _fence_for(text: str, at_least: int) -> str:
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    return "`" * max(longest + 1, at_least)


def code(text: str, limit: int = 600) -> str:
    text = one_line(printable(shorten(text, limit)))
    fence = _fence_for(text, 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def block(text: str, limit: int = 4000) -> str:
    text = printable(shorten(text, limit))
    fence = _fence_for(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def link(label: str, url: str) -> str:
    return f"[{code(label)}]({url})"


def row(*cells: str) -> str:
    # A table is split at its pipes before code spans are read.
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def table_head(titles: Iterable[str]) -> str:
    titles = list(titles)
    return f"{row(*titles)}\n{row(*['---'] * len(titles))}"


class Section(NamedTuple):
    """A part of a report. Over a size limit, its last items are left out, but never its head."""

    head: str
    items: list[str]


def joined(sections: list[Section], max_bytes: int | None) -> str:
    sections = [section for section in sections if section.items]
    room = max_bytes and max_bytes - sum(len(s.head.encode()) + _NOTE_BYTES for s in sections)
    parts = []
    for index, (head, items) in enumerate(sections):
        kept = len(items)
        if room is not None:
            # At most half of what is left, so that no long section starves those after it.
            share = room if index == len(sections) - 1 else room // 2
            totals = itertools.accumulate(len(item.encode()) + 1 for item in items)
            fitting = [total for total in totals if total <= share]
            kept, room = len(fitting), room - max(fitting, default=0)
        parts.append("\n".join([head, *items[:kept]]).rstrip())
        if kept < len(items):
            parts.append(
                f"{len(items) - kept} more are left out to fit the size limit. "
                "Each lane's summary.md has them all."
            )
    return "\n\n".join(parts) + "\n"
