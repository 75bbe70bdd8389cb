"""Decides whether a field holds what was entered, allowing for the ways in which fields format."""

import re
import unicodedata
from decimal import Decimal

from desklane.driver.query import DOTS
from desklane.text import one_line

# What a word processor makes of plain punctuation.
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201a“”„«»\u2013\u2014\u2212", '\'\'\'"""""---')
_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)")
# One number, perhaps with its thousands set off, between a prefix and a unit.
_AMOUNT = re.compile(r"(\D*?)(\d(?:[\d.,' ]*\d)?|[.,]\d+)\D*")
_DIGIT_GROUPS = re.compile(r"[\d ()/:+-]+")


def holds(shown: str, entered: str) -> bool:
    """Return whether a field's text is what was entered, or a formatted form of it.

    A field may change the case and the spacing, add punctuation, and write a number in its own way.
    """
    if shown == entered:
        return True
    if shown == entered.swapcase() and shown not in (entered.upper(), entered.lower()):
        return False
    shown, entered = _plain(shown), _plain(entered)
    if _NUMBER.fullmatch(entered) and _is_amount(shown, Decimal(entered.replace(",", "."))):
        return True
    if _NUMBER.fullmatch(entered) and not entered.isdecimal():
        return False
    if entered.isdecimal() and re.fullmatch(r"(-\d+|-?\d*[.,]\d+)\D*", shown):
        return False  # A sign or a point makes another number of it.
    return _has_same_digits(shown, entered) or _only_adds_punctuation(shown, entered)


def hides(shown: str, entered: str) -> bool:
    """Return whether a field shows a dot for each character, however its toolkit counts them."""
    lengths = (len(entered), len(entered.encode("utf-16-le")) // 2, len(_without_marks(entered)))
    return is_dots(shown) and len(shown) in lengths


def is_dots(shown: str) -> bool:
    return bool(shown) and not shown.strip(DOTS)


def completes(shown: str, entered: str) -> bool:
    """Return whether a text goes on from what was entered."""
    return bool(entered) and shown.casefold().startswith(entered.casefold())


def _plain(text: str) -> str:
    return one_line(unicodedata.normalize("NFKC", text)).translate(_TYPOGRAPHY).casefold()


def _without_marks(text: str) -> str:
    return "".join(letter for letter in text if not unicodedata.combining(letter))


def _is_amount(shown: str, number: Decimal) -> bool:
    """Return whether a text such as "$1,200.50" or "12 px" stands for a number."""
    if not (found := _AMOUNT.fullmatch(shown)):
        return False
    sign, digits = "-" * ("-" in found[1]), re.sub("[' ]", "", found[2])
    for thousands, point in (",.", ".,"):
        mark, dot = re.escape(thousands), re.escape(point)
        is_well_formed = re.fullmatch(rf"(\d*|\d{{1,3}}({mark}\d{{3}})+)({dot}\d+)?", digits)
        plain = digits.replace(thousands, "").replace(point, ".")
        if is_well_formed and Decimal(sign + plain) == number:
            return True
    return False


def _has_same_digits(shown: str, entered: str) -> bool:
    """Return whether a phone number, a date or the like has only been grouped in another way."""
    if not (_DIGIT_GROUPS.fullmatch(entered) and (own := re.findall(r"\d+", entered))):
        return False
    if any(map(str.isalpha, shown)):
        return False
    groups = re.findall(r"\d+", shown)
    # A mask may bring a country's code.
    national = groups[1:] if shown.startswith("+") else groups
    is_padded = [group.lstrip("0") for group in groups] == [group.lstrip("0") for group in own]
    return is_padded or "".join(own) in ("".join(groups), "".join(national))


def _only_adds_punctuation(shown: str, entered: str) -> bool:
    position = 0
    for letter in shown:
        wanted = entered[position : position + 1]
        if letter == wanted or (wanted == " " and not letter.isalnum()):
            position += 1
        elif unicodedata.category(letter)[0] in "LNM":
            return False
    return position == len(entered)
