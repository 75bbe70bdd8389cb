import contextlib
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desklane.records import jsonfiles
from desklane.records.cells import Result
from desklane.records.jsonfiles import UnreadableError, as_record, parse, read_json
from desklane.text import decode

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(
    st.lists(st.text().map(lambda text: json.dumps([text], ensure_ascii=False)), min_size=1),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_encoding_and_line_ending_reads_the_same(lines, encoding, ending):
    assert decode(ending.join(lines).encode(encoding)).split("\n") == lines


@pytest.mark.parametrize("encoding", ["cp1252", "iso-8859-15"])
@pytest.mark.parametrize("text", ['{"a": "€"}', '{"a": "é"}'])
def test_another_encoding_is_refused_with_the_remedy(tmp_path, text, encoding):
    (tmp_path / "other.json").write_text(text, encoding)
    with pytest.raises(UnreadableError, match="save the file as UTF-8"):
        read_json(tmp_path / "other.json")


def test_a_bad_byte_is_reported_with_its_line():
    with pytest.raises(ValueError, match="line 3 is not valid UTF-8"):
        decode(b"\xef\xbb\xbf\n\n\xff\n")


@given(st.binary())
def test_arbitrary_bytes_are_parsed_or_refused(data):
    with contextlib.suppress(ValueError):
        text = decode(data)
        try:
            parse(text)
        except UnreadableError as error:
            refusal = str(error)
        else:
            refusal = None
        assert refusal is None or "JSON" in refusal


@given(st.dictionaries(st.sampled_from(Result.__struct_fields__), values, max_size=5))
def test_arbitrary_fields_are_refused_as_unreadable(fields):
    with pytest.raises(UnreadableError):
        as_record(parse(json.dumps({"schema": "cua-e2e-result/v2"} | fields)), Result)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("[" * 401 + "]" * 401, "nested too deep"),
        ("[" * 200_000, "nested too deep"),
        ('{"test_status": "fail", "test_status": "pass"}', "repeats a key"),
        ('{"x": NaN}', "NaN"),
        ("9" * 10_000, "doesn't parse"),
    ],
    ids=["deep", "very-deep", "repeated-key", "nan", "huge-number"],
)
def test_hostile_json_is_refused(text, reason):
    with pytest.raises(UnreadableError, match=reason):
        parse(text)


def test_a_wide_or_fairly_deep_tree_is_read():
    assert len(parse(json.dumps([{"children": []}] * 5000))) == 5000
    assert parse("[" * 400 + "]" * 400)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(jsonfiles.MAX_FILE_BYTES + 1)
    with pytest.raises(UnreadableError, match="too large"):
        read_json(tmp_path / "huge.json")


def test_a_pipe_is_refused_and_not_waited_on(tmp_path):
    os.mkfifo(tmp_path / "pipe.json")
    with pytest.raises(UnreadableError, match="not a regular file"):
        read_json(tmp_path / "pipe.json")
