"""Making evidence fit to share: logs are cut to size, and secrets are masked."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from desklane.records.jsonfiles import replace_file
from desklane.records.logs import MAX_LOG_BYTES, read_log
from desklane.redaction import has_secrets, redact

# What an app or a test wrote. All else is ours, and a secret such as "pass" mustn't change it.
_FREE_TEXT = {
    *("actual", "arguments", "errors", "excerpt", "expected", "message", "name", "node_id"),
    *("command", "gave_up", "instruction", "pytest_arguments"),
    *("consoleErrors", "expectation", "ignoredConsoleErrors", "networkFailures", "surface"),
    *("note", "result_summary", "text", "title", "unavailable"),
}


def scrub(folder: Path) -> None:
    """Nothing may still write to it."""
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            is_log = path.suffix in (".log", ".txt")
            is_json = path.suffix in (".json", ".jsonl") and has_secrets()
            if (is_log or is_json) and path.is_file() and not path.is_symlink():
                (_scrub_log if is_log else _scrub_json)(path)


def _scrub_log(path: Path) -> None:
    if has_secrets() or path.stat().st_size > MAX_LOG_BYTES:
        replace_file(path, redact(read_log(path)))


def _scrub_json(path: Path) -> None:
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n")
    scrubbed = [_scrub_line(line) for line in lines]
    if scrubbed != lines:
        replace_file(path, "\n".join(scrubbed))


def _scrub_line(line: str) -> str:
    with contextlib.suppress(ValueError, RecursionError):
        return json.dumps(_scrubbed(json.loads(line), is_free=False))
    return redact(line)


def _scrubbed(value: Any, *, is_free: bool) -> Any:
    if isinstance(value, dict):
        return {
            key: item if key == "plan" else _scrubbed(item, is_free=is_free or key in _FREE_TEXT)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_scrubbed(item, is_free=is_free) for item in value]
    return redact(value) if is_free and isinstance(value, str) else value
