"""What was stored with a release keeps opening, and the published schemas match the code."""

import hashlib
import json
import shutil

import jsonschema
import pytest
from support.projects import REPOSITORY

from desklane.records.jsonfiles import read_record
from desklane.records.run import Manifest
from tools.schemas import FORMATS, schema_of

# Whole runs. The other samples are opened by their features' tests.
SAMPLES = sorted(path.parent for path in REPOSITORY.glob("tests/samples/*/manifest.json"))
COUNTS = {"run-v1": [1, 0, 1, 1], "sentinel-v1": [0, 1, 1, 0], "failure-v1": [0, 0, 1, 0]}


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_stored_run_opens_whole(sample, command, tmp_path):
    run = shutil.copytree(sample, tmp_path / "run")
    for entry in read_record(run / "manifest.json", Manifest).files:
        assert hashlib.sha256((run / entry.path).read_bytes()).hexdigest() == entry.sha256
    code, printed = command("validate", run / "native", "--format", "json")
    report = json.loads(printed)
    jsonschema.validate(report, schema_of(FORMATS["validation"]))
    assert (code, report["problems"]) == (1, [])
    counts = [report[name] for name in ("delivered", "refused", "failed", "skipped")]
    assert counts == COUNTS[sample.name]
    assert command("report", run)[0] == 1
    (failed,) = json.loads(command("results", run, "--failed")[1])["tests"]
    answer = json.loads(command("results", run, "--test-id", failed["test_id"])[1])
    assert (answer["widget_state"] is not None) == (sample.name == "failure-v1")


@pytest.mark.parametrize("name", FORMATS)
def test_the_published_schema_is_current(name):
    published = json.loads((REPOSITORY / f"docs/schemas/{name}.json").read_text())
    assert published == schema_of(FORMATS[name]), "run: nox -s schemas"
