"""Masking the secrets in a file's content, in the way that suits its kind."""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from desklane.records.files import MAX_LOG_BYTES, read_log
from desklane.redaction import Secrets

_LOG_SUFFIXES = (".log", ".txt")
_MEDIA_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".mp4", ".mkv", ".webm")
_RECORD = re.compile(
    r"(environment|cases|results|cursor|sentinel)\.jsonl"
    r"|(lane|trajectory|session|action|evidence|failure|(before|after|app|widget)_state)\.json"
)
# The fields that verdicts and links rest on. A secret such as "pass" must not change them.
FIXED_FIELDS = {
    *("schema", "schema_version", "plan", "planned", "source_sha", "sha256", "ref", "lane"),
    *("cell", "cell_id", "cell_ids", "app", "entry", "judge", "dirty_paths", "versions"),
    *("platform", "display_server", "locale", "screen", "theme", "harness", "toolkit"),
    *("action", "tool", "targeting", "delivery", "scope", "driver_route", "kind", "oracles"),
    *("status", "test_status", "observed_behavior", "passed_oracles", "verdict", "effect"),
    *("allowed_codes", "refusal_code", "refusal_codes", "classification", "event"),
    *("mode", "outcome", "outcomeReason", "reason", "role", "state", "states"),
    *("video", "trajectory", "screenshot", "log", "test", "driver", "path", "png", "marked"),
    *("recording", "screenshot_path", "widget_state_path"),
}
# Within these, a field's name says nothing about its content.
_FREE_FIELDS = ("arguments", "unavailable")
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_UTF16 = ("utf-16-le", "utf-16-be")
_CHUNK_BYTES = 8 * 2**20
# Fewer would occur in binary data by chance.
_MIN_BINARY_BYTES = 7


def masked(path: Path, data: bytes, secrets: Secrets) -> bytes:
    """Return the data with its secrets masked. The path tells what kind of file it is for."""
    if not secrets or is_exempt(path):
        return data
    if _is_record(path):
        return _masked_record_file(data, secrets)
    if b"\0" in data:
        data = _masked_binary(data, secrets)
        if path.suffix not in _LOG_SUFFIXES:
            return data
    return secrets.redact(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def masked_content(path: Path, secrets: Secrets, *, is_growing: bool = False) -> Iterator[bytes]:
    """Yield a file's masked content in chunks. A log is cut to its size limit."""
    for chunk in [read_log(path).encode()] if is_long_log(path) else _chunks_of(path):
        # The next write may complete a secret, whose start is found at an ellipsis.
        ending = "…".encode() if is_growing and not chunk.endswith(b"\n") else b""
        yield masked(path, chunk + ending, secrets).removesuffix(ending)


def holds_secret(path: Path, secrets: Secrets) -> bool:
    """Return whether masking would change the file."""
    if not secrets or is_exempt(path):
        return False
    return any(masked(path, chunk, secrets) != chunk for chunk in _chunks_of(path))


def is_long_log(path: Path) -> bool:
    """Return whether the file is a log that has to be cut."""
    return path.suffix in _LOG_SUFFIXES and path.stat().st_size > MAX_LOG_BYTES


def _chunks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        if _is_record(path):
            yield file.read()
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk + file.readline(_CHUNK_BYTES)


def is_exempt(path: Path) -> bool:
    """Return whether a file is never masked: media, or the ignore file that marks our folders."""
    return path.suffix in _MEDIA_SUFFIXES or path.name == ".gitignore"


def _is_record(path: Path) -> bool:
    is_capture = path.suffix == ".json" and "captures" in path.parts[-4:-1]
    return is_capture or bool(_RECORD.fullmatch(path.name))


def _masked_binary(data: bytes, secrets: Secrets) -> bytes:
    """Overwrite each secret in place, so that the offsets in the file stay right."""
    for each in secrets:
        for encoding in ("utf-8", *_UTF16):
            written, star = each.value.encode(encoding, "replace"), "*".encode(encoding)
            if len(written) >= _MIN_BINARY_BYTES:
                data = data.replace(written, star * (len(written) // len(star)))
    return data


def _masked_record_file(data: bytes, secrets: Secrets) -> bytes:
    """Mask a file of JSON records. It keeps its encoding, since each one is searched in turn."""

    def in_utf8(part: bytes) -> bytes:
        text = _masked_records(part.decode(errors="surrogateescape"), secrets)
        return text.encode(errors="surrogateescape")

    if b"\0" not in data:
        return in_utf8(data)
    even = len(data) // 2 * 2
    data, odd_byte = data[:even], data[even:]
    for encoding in _UTF16:
        text = _masked_records(data.decode(encoding, "surrogatepass"), secrets)
        data = text.encode(encoding, "surrogatepass")
    # A single byte between two NULs is half of a character in UTF-16, and must stay whole.
    return re.sub(rb"[^\0]{2,}", lambda part: in_utf8(part[0]), data + odd_byte)


def _masked_records(text: str, secrets: Secrets) -> str:
    # Most records hold no secret, and this finds that out far faster than a walk through them.
    unescaped = _JSON_ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text)
    if secrets.redact(unescaped) == unescaped:
        return text
    with contextlib.suppress(ValueError, RecursionError):
        return _masked_json(text, secrets)
    return re.sub(r"[^\r\n]+", lambda line: _masked_line(line[0], secrets), text)


def _masked_line(line: str, secrets: Secrets) -> str:
    with contextlib.suppress(ValueError, RecursionError):
        return _masked_json(line, secrets)
    return secrets.redact(line)


def _masked_json(text: str, secrets: Secrets) -> str:
    def mask(value: Any, *, is_free: bool) -> Any:
        if isinstance(value, dict):
            return {
                key: mask(item, is_free=is_free or key in _FREE_FIELDS)
                if is_free or not _is_fixed(key, item)
                else item
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [mask(item, is_free=is_free) for item in value]
        return secrets.redact(value) if isinstance(value, str) else value

    body = text.lstrip("\ufeff").rstrip()
    value = json.loads(body)
    safe = mask(value, is_free=False)
    return text if safe == value else text.replace(body, json.dumps(safe), 1)


def _is_fixed(key: str, item: object) -> bool:
    """Return whether a field is never masked. An object such as a turn's `state` may be."""
    first = item[0] if isinstance(item, list) and item else item
    return key in FIXED_FIELDS and (key in ("plan", "versions") or not isinstance(first, dict))
