"""Masking a file's content, in whatever encoding it is."""

import json
from pathlib import Path

import msgspec
import pytest

from desklane.records.masking import FIXED_FIELDS, masked
from desklane.redaction import Secret, Secrets
from tools.schemas import FORMATS

TOKEN = 'tok-é"51f0c2a9e7b3'


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("value", [TOKEN, "pass", "s", "пароль"])
@pytest.mark.parametrize("escapes", [True, False])
def test_a_record_is_masked_in_any_encoding_and_keeps_its_verdict(mark, encoding, value, escapes):
    def lines(message):
        line = json.dumps({"test_status": "pass", "message": message}, ensure_ascii=escapes)
        return f"{mark}{line}\r\n{line}\r\n".encode(encoding)

    assert masked(Path("results.jsonl"), lines(value), Secrets(Secret(value))) == lines("***")


@pytest.mark.parametrize("name", ["results.jsonl", "own.log", "own.json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("junk", [b"", b"\0", b"\xff", b"\xff\xfe\0\xd8"])
def test_a_secret_is_found_among_bytes_that_are_no_text(name, encoding, junk):
    data = junk + f"{{ {TOKEN} ".encode(encoding) + junk
    assert TOKEN[-8:].encode(encoding) not in masked(Path(name), data, Secrets(Secret(TOKEN)))


def test_no_field_with_fixed_choices_is_masked():
    def has_choices(schema):
        parts = [*schema.get("anyOf", []), *filter(None, [schema.get("items")])]
        return "enum" in schema or any(map(has_choices, parts))

    in_bundles = ["action", "capture", "case", "environment", "evidence", "lane", "result"]
    in_bundles += ["sentinel", "session", "state", "trajectory", "vision-report"]
    _, records = msgspec.json.schema_components([FORMATS[name] for name in in_bundles])
    fields = [pair for record in records.values() for pair in record.get("properties", {}).items()]
    with_choices = {name for name, schema in fields if has_choices(schema)}
    assert {"test_status"} <= with_choices <= FIXED_FIELDS
