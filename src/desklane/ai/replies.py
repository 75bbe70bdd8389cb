"""From a type to the schema that a model is given, and from its reply back to that type."""

import json
import re
from typing import Any, TypeVar

import msgspec

from desklane.records.jsonfiles import UnreadableError, parse

Answer = TypeVar("Answer", bound=msgspec.Struct)

_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.S)


class UnusableError(Exception):
    """A reply that isn't the answer, and why."""


def schema_of(kind: type[msgspec.Struct]) -> dict[str, Any]:
    """With an object at the top, as the providers want it."""
    schema = msgspec.json.schema(kind)
    definitions = schema["$defs"]
    top: dict[str, Any] = definitions.pop(schema["$ref"].rpartition("/")[2])
    return top | ({"$defs": definitions} if definitions else {})


def parse_reply(text: str, kind: type[Answer]) -> Answer:
    """A fence or prose may stand around the object. A second object makes it ambiguous."""
    text = _THOUGHTS.sub("", text)
    if not text.strip():
        raise UnusableError("its reply was empty")
    if "{" not in text:
        raise UnusableError("its reply holds no JSON object")
    written = text[text.index("{") : text.rfind("}") + 1]
    try:
        parse(written)  # It refuses repeated keys and NaN, but drops nulls.
        return msgspec.convert(json.loads(written), kind)
    except UnreadableError as error:
        raise UnusableError(f"its reply {error}") from None
    except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
        raise UnusableError(f"its reply breaks the schema: {error}") from None
