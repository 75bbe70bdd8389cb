"""Markdown for text that came from outside. All of it goes in code, where it stays text."""

import re
from collections.abc import Iterable

from desklane.text import one_line, printable, shorten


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
