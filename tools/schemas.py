"""JSON Schemas for every file that desklane writes. `nox -s schemas` publishes them."""

import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from desklane.records import answers, cells, failure, flows, recording, run, sentinel, tree, vision

FORMATS: dict[str, type] = {
    "environment": cells.Environment,
    "case": cells.Case,
    "result": cells.Result,
    "lane": run.LaneInfo,
    "manifest": run.Manifest,
    "durations": run.Durations,
    "trajectory": recording.Trajectory,
    "session": recording.Session,
    "cursor": recording.CursorSample,
    "sentinel": sentinel.SentinelEvent,
    "action": recording.Action,
    "evidence": recording.TurnEvidence,
    "state": tree.Node,
    "failure": failure.Failure,
    "capture": vision.Sidecar,
    "vision-report": vision.VisionReport,
    "vision-cache": vision.CachedAnswer,
    "flow": flows.Flow,
    "test-results": answers.TestResults,
    "test-list": answers.TestList,
    "error": answers.ErrorEnvelope,
    "validation": run.Validation,
}


def schema_of(kind: type) -> dict[str, Any]:
    """Return the JSON Schema of a record."""
    schema = msgspec.json.schema(kind)
    for definition in schema["$defs"].values():
        # The default serves our writers; a reader refuses a record that names no version.
        if "schema" in definition["properties"]:
            definition["required"].insert(0, "schema")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    for name, kind in FORMATS.items():
        Path(sys.argv[1], f"{name}.json").write_text(json.dumps(schema_of(kind), indent=2) + "\n")
