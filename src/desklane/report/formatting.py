"""Formats a record for a program, so that it also stays text in a terminal and in a CI log."""

import json
import re
import sys
from typing import Any

import msgspec

from desklane.errors import DesklaneError
from desklane.records.answers import ErrorDetail, ErrorEnvelope
from desklane.records.jsonfiles import MAX_DEPTH
from desklane.redaction import redact

FORMATS = ("json", "yaml")


def plain_data(record: object) -> Any:
    """Return a record as builtins, with every field and without lone surrogates."""
    if isinstance(record, msgspec.Struct):
        values = map(plain_data, msgspec.structs.astuple(record))
        return dict(zip(record.__struct_encode_fields__, values, strict=True))
    if isinstance(record, dict):
        return {plain_data(key): plain_data(item) for key, item in record.items()}
    if isinstance(record, list | tuple):
        return [plain_data(item) for item in record]
    return re.sub(r"[\ud800-\udfff]", "\ufffd", record) if isinstance(record, str) else record


def formatted(record: object, format: str) -> str:
    data = plain_data(record)
    text = json.dumps(data, indent=2) if format == "json" else _as_yaml(data)
    # The same data, but GitHub's runner finds no command in it.
    return text.replace("##[", "#\\u0023[")


def _as_yaml(data: Any) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        pass

    def write_text(dumper: Dumper, text: str) -> yaml.Node:
        # In double quotes, all else is escaped and stays on its line.
        style = None if re.fullmatch(r"[A-Za-z/][\w./-]*", text, re.ASCII) else '"'
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)

    Dumper.add_representer(str, write_text)
    # PyYAML takes three calls for each level of a tree.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 5 * MAX_DEPTH))
    return yaml.dump(data, Dumper=Dumper, sort_keys=False, width=2**30).rstrip("\n")


def envelope(error: DesklaneError) -> ErrorEnvelope:
    """Return an error as a record. Without a `fix`, its remedy is what follows a semicolon."""
    message, remedy = error.cause, error.details.get("fix", "")
    if not remedy and "; " in message:
        message, _, remedy = message.partition("; ")
    notes = [text for label, text in error.details.items() if text and label != "fix"]
    detail = ErrorDetail(
        code=error.code,
        message=redact("\n".join([message, *notes])),
        remedy=redact(remedy or "see `desklane --help`"),
    )
    return ErrorEnvelope(error=detail)
