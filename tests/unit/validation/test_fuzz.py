"""Our readers on damaged input: each answers, or refuses in its own words.

Seeded and quick. With `FUZZ=30` set, it tries 30 times as many examples, at random.
"""

import contextlib
import io
import json
import os
import shutil
import struct
import zlib
from pathlib import PurePosixPath
from xml.etree import ElementTree

import jeepney
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from PIL import Image
from support.bundles import Handmade, clip_bytes, image_bytes
from support.failures import add_capture, add_turns
from support.projects import CALC

from desklane.config.load import load_project
from desklane.desktop.keys import MODIFIERS, NAMED_KEYS, parse_chord
from desklane.desktop.linux import dbus
from desklane.driver import snapshot
from desklane.errors import ActionError, UsageError
from desklane.github.workflow_commands import annotate
from desklane.records.cells import Result
from desklane.records.files import MAX_LOG_BYTES, read_log
from desklane.records.jsonfiles import UnreadableError, read_lines
from desklane.records.media import decode_video, measure_video, require_image
from desklane.records.run import Shard
from desklane.report.formatting import formatted
from desklane.report.render import write_reports
from desklane.report.terminal import say_verdict
from desklane.results.query import RunResults
from desklane.run.shards import share_of
from desklane.text import decode
from desklane.upload.contents import omitted_recordings
from desklane.validation.bundle_files import DecodeCache
from desklane.validation.merge import merge
from desklane.validation.validate import prefill_cache, validate_bundle

FUZZ = int(os.environ.get("FUZZ", 0))


def examples(count):
    return settings(
        max_examples=count * (FUZZ or 1),
        derandomize=not FUZZ,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
    )


def spliced(data, pieces=st.binary(max_size=6)):  # noqa: B008
    """With a few of its parts replaced, dropped or added."""

    def apply(edits):
        changed = data
        for place, length, piece in edits:
            changed = changed[:place] + piece + changed[place + (length or len(piece)) :]
        return changed

    edit = st.tuples(st.integers(0, len(data)), st.sampled_from([0, 0, 0, 1, 9, 999]), pieces)
    return st.lists(edit, min_size=1, max_size=3).map(apply)


def words(*choices):
    return st.sampled_from(choices) | st.text(st.characters(), max_size=3)


ODD = st.sampled_from(
    [
        *(None, True, 0, -1, 2**53, 10**30, -(10**400), 0.5, 1e308, [], {}, [[]], [{}], ["a"]),
        *("", ".", "..", "/", "a/", "\0", "\ud800", "x" * 5000, "C:\\x", "recordings", "lane.json"),
        *("job/recording.mp4", "skip", "fail", "environment_error", "not_run", "refused", "*["),
    ]
)


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value) if isinstance(value, list) else 0)
    for key in keys:
        yield value, key
        yield from places_in(value[key])


@pytest.fixture(scope="session")
def rich_bundle(tmp_path_factory):
    bundle = Handmade(tmp_path_factory.mktemp("fuzz") / "native")
    bundle.run_job(has_records=True)
    job = json.loads((bundle.folder / "lane.json").read_text())["job"]
    add_turns(bundle)
    bundle.fail()
    add_capture(bundle)
    bundle.retry("deny")
    shard = {"index": 1, "count": 2, "planned": ["save", "deny"]}
    filters = {"cell": "*", "cell_ids": ["save"], "repeat": 2, "pytest_arguments": ["-x"]}
    return bundle.describe_lane(job=job, shard=shard, filters=filters, gave_up="x", scale=1).save()


@examples(40)
@given(st.randoms(use_true_random=False), st.lists(ODD, min_size=1, max_size=3))
def test_every_report_survives_any_value_in_a_bundle(rich_bundle, tmp_path, random, values):
    files = sorted(rich_bundle.rglob("*.json*"))
    path = random.choice([*files, *[rich_bundle / "results.jsonl", rich_bundle / "lane.json"] * 30])
    whole = path.read_text()
    records = [json.loads(line) for line in whole.splitlines()]
    for value in values:
        holder, key = random.choice(list(places_in(records)))
        holder[key] = json.loads(json.dumps(value))
    path.write_text("\n".join(map(json.dumps, records)))
    try:
        tell_all(rich_bundle, tmp_path)
    finally:
        path.write_text(whole)


def tell_all(folder, into):
    bundle = validate_bundle(folder)
    for result in bundle.results:
        prefill_cache(DecodeCache(), folder, result)
    run = merge([bundle])
    write_reports(run, folder, into=into)
    junit = ElementTree.parse(into / "junit.xml").getroot()
    assert (junit.get("failures") == junit.get("errors") == "0") == (run.verdict == "pass")
    say_verdict(run, None)
    annotate([bundle], PurePosixPath())
    omitted_recordings(run, folder, only_failed=True)
    answers = RunResults(folder)
    for test in answers.list_tests(only_failed=False).tests:
        with contextlib.suppress(UsageError):
            formatted(answers.describe(test.test_id, include_logs=True), "json")


@examples(20)
@given(st.randoms(use_true_random=False), st.sampled_from(["", "..", "/dev/null", "self", "pipe"]))
def test_every_report_survives_anything_in_a_files_place(rich_bundle, tmp_path, random, kind):
    path = random.choice(sorted(rich_bundle.rglob("*")))
    kept = shutil.move(path, tmp_path / "kept")
    if kind == "pipe":
        os.mkfifo(path)
    elif kind:
        path.symlink_to(path.name if kind == "self" else kind)
    else:
        path.mkdir()
    try:
        tell_all(rich_bundle, tmp_path)
    finally:
        path.unlink() if kind else path.rmdir()
        shutil.move(kept, path)


@examples(50)
@given(st.data())
def test_json_lines(rich_bundle, tmp_path, data):
    pieces = st.sampled_from([b"\n", b'"', b"[", b"1e999", b"\\ud800", b"\xff", b"\0", b"9" * 5000])
    damaged = data.draw(spliced((rich_bundle / "results.jsonl").read_bytes(), pieces))
    (tmp_path / "lines").write_bytes(damaged)
    with contextlib.suppress(UnreadableError):
        for _, line in read_lines(tmp_path / "lines", Result):
            assert isinstance(line, Result | UnreadableError)


@examples(80)
@given(st.data(), st.sampled_from([(), ("-movflags", "+empty_moov", "-frag_duration", "300000")]))
def test_the_quick_check_of_a_clip_agrees_with_a_full_one(tmp_path, data, layout):
    (tmp_path / "clip.mp4").write_bytes(data.draw(spliced(clip_bytes(*layout))))
    spans = []
    for read in (measure_video, lambda path: decode_video(path).span):
        with contextlib.suppress(UnreadableError):
            spans.append(read(tmp_path / "clip.mp4"))
    assert spans[:1] == spans[1:]


def png_of(header, packed):
    chunks = [(b"IHDR", header), (b"IDAT", packed), (b"IEND", b"")]
    return image_bytes()[:8] + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks
    )


HEADER, ROWS = struct.pack(">IIBB3x", 2, 3, 8, 2), b"\1abcdef" * 3


@examples(200)
@given(
    spliced(png_of(HEADER, zlib.compress(ROWS)))
    | spliced(HEADER).map(lambda header: png_of(header, zlib.compress(ROWS)))
    | spliced(ROWS).map(lambda rows: png_of(HEADER, zlib.compress(rows)))
    | spliced(zlib.compress(ROWS)).map(lambda packed: png_of(HEADER, packed))
)
def test_an_image_that_we_accept_opens_in_pillow(data):
    try:
        require_image(data)
    except UnreadableError:
        return
    Image.open(io.BytesIO(data)).verify()
    Image.open(io.BytesIO(data)).load()


@examples(20)
@given(st.binary(min_size=1, max_size=9), st.sampled_from([0, 1, 60_000, 2**19 + 1]))
def test_a_log_of_any_bytes_is_read_within_its_limit(tmp_path, piece, times):
    (tmp_path / "log").write_bytes(piece * times)
    text = read_log(tmp_path / "log")
    if len(piece) * times <= MAX_LOG_BYTES:
        assert text == (piece * times).decode(errors="replace")
    else:
        assert len(text.encode()) <= MAX_LOG_BYTES


@examples(60)
@given(st.sampled_from(["utf-8-sig", "utf-16", "utf-16-be"]), st.data())
def test_text_in_any_encoding(encoding, data):
    try:
        text = decode(data.draw(spliced("a é\r\n🙂\r".encode(encoding))))
    except ValueError as error:
        text = str(error)
        assert "save the file as UTF-8" in text
    assert "\r" not in text


TOML = words("\n", '"', "[", "]", "=", ".", "{}", "nan", "-1", "1979-05-27", "\\u0000", "[" * 2000)


@examples(80)
@given(spliced(CALC + 'shards = 2\ntimeout = 5\n[desktop]\nsize = "800x600"\n', TOML))
def test_the_config(tmp_path, text):
    (tmp_path / "lanes/native").mkdir(parents=True, exist_ok=True)
    (tmp_path / "desklane.toml").write_text(text, errors="surrogatepass")
    with contextlib.suppress(UsageError):
        assert load_project(tmp_path).lanes


@examples(50)
@given(st.data())
def test_the_durations(tmp_path, data):
    (tmp_path / "lanes/native").mkdir(parents=True, exist_ok=True)
    (tmp_path / "desklane.toml").write_text(CALC)
    record = {"schema": "desklane-durations/v1", "lanes": {"native": {"a": 100, "b": 900}}}
    holder, key = data.draw(st.sampled_from(list(places_in(record))))
    holder[key] = data.draw(ODD)
    (tmp_path / "desklane-durations.json").write_text(json.dumps(record))
    with contextlib.suppress(UsageError):
        shard = Shard(index=2, count=2)
        assert len(share_of(load_project(tmp_path), "native", ["a", "b"], shard)) == 1


OUTLINE = '- dialog "Save as" [focused]:\n  - textbox /na.e/: /a+/\n  - button "OK"\n'


@examples(100)
@given(
    spliced(OUTLINE, words("\n", "- ", ": ", '"', "/", "[", "(", "&a ", "*a", "\\x", "!!", "? "))
)
def test_an_aria_snapshot(outline):
    with contextlib.suppress(ActionError):
        assert snapshot.parse(outline)


@examples(80)
@given(st.lists(words("+", "ctrl", "Shift", "Enter", "F1"), max_size=5).map("".join))
def test_a_key_chord(chord):
    with contextlib.suppress(ActionError):
        modifiers, key = parse_chord(chord)
        assert set(modifiers) <= set(MODIFIERS)
        assert len(key) == 1 or key in NAMED_KEYS


@examples(80)
@given(
    st.integers(1, 2**32 - 1),
    st.integers(1, 2**32 - 1),
    st.lists(
        st.tuples(
            words("\5\1u", "x" * 3000).filter(lambda text: not {"\0"} & set(text)),
            st.integers(0, 2**32 - 1),
        )
    ),
    st.sampled_from(jeepney.Endianness),
)
def test_a_dbus_reply_of_any_content(call_serial, serial, pairs, order):
    """The bus passes on only well-formed messages, but our shortcut searches their bytes."""
    pairs = [(text.encode(errors="replace").decode(), number) for text, number in pairs]
    call = jeepney.new_method_call(jeepney.DBusAddress("/a", "a.b", "a.b"), "Get")
    call.header.serial = call_serial
    reply = jeepney.new_method_return(call, "a(su)", (pairs,))
    reply.header.endianness = order
    data = reply.serialise(serial)
    assert dbus._size_at(bytearray(b"last" + data + b"next"), 4) == len(data)
    assert dbus._read_reply(data) == (call_serial, pairs)
