"""Steps in stored results, in `desklane results`, and in a run's flags."""

import itertools
import json
from types import SimpleNamespace
from typing import get_args

import jsonschema
import pytest
from support.projects import REPOSITORY

from desklane.agent.cache import name_of
from desklane.config.model import AgentConfig
from desklane.config.options import CellOptions, LaneOptions
from desklane.errors import UsageError
from desklane.plugin.agent_setup import in_effect
from desklane.records.cells import Outcome, OutcomeReason, Result
from desklane.records.flows import flow_text, read_flow
from desklane.records.jsonfiles import read_lines
from desklane.run.replay_cache import with_cache_settled
from desklane.validation.validate import validate_bundle

SCHEMA = jsonschema.Draft202012Validator(
    json.loads((REPOSITORY / "docs/schemas/result.json").read_text())
)
ALLOWED = [
    (None, None),
    ("written", None),
    *(("kept", reason) for reason in ("confirmed", "unchanged")),
    *(("evicted", r) for r in ("repaired", "failed-after-replay", "not-replaced", "unconfirmed")),
]


def step(outcome=None, reason=None, **fields):
    cache = {"mode": "self-finalized", "replayedActions": 1, "totalActions": 1, "entry": "a"}
    cache |= {"outcome": outcome, "outcomeReason": reason} | fields
    return {"instruction": "save it", "cache": {k: v for k, v in cache.items() if v is not None}}


def test_the_schema_and_validate_allow_the_same_pairs(bundle):
    pairs = itertools.product([None, *get_args(Outcome)], [None, *get_args(OutcomeReason)])
    cases = [(step(*pair), pair in ALLOWED) for pair in pairs]
    cases += [
        (step(reason=None, mode="missed"), False),
        ({"cache": step()["cache"] | {"reason": "gap"}}, False),
        ({"cache": step()["cache"] | {"mode": "missed", "reason": "gap"}}, True),
        ({"cache": step()["cache"] | dict.fromkeys(["reason", "outcome", "outcomeReason"])}, True),
        ({"cache": None}, True),
        ({"kind": "of another tool"}, True),
    ]
    result = bundle.results[0]
    assert [SCHEMA.is_valid(result | {"steps": [one]}) for one, _ in cases] == [
        is_valid for _, is_valid in cases
    ]
    result["steps"] = [one for one, _ in cases]
    problems = validate_bundle(bundle.save()).problems
    assert {problem.code for problem in problems} == {"step_inconsistent"}
    assert [problem.message.split(": ")[1] for problem in problems] == [
        f"step {number}" for number, (_, is_valid) in enumerate(cases, start=1) if not is_valid
    ]


def test_an_earlier_attempts_steps_are_validated_too(bundle):
    bundle.retry()
    bundle.results[0]["attempts"][0]["steps"] = [step(totalActions=0)]
    (problem,) = validate_bundle(bundle.save()).problems
    assert "attempt 1, step 1: it replayed 1 of only 0" in problem.message


@pytest.mark.parametrize(("retry", "is_listed"), [(step(), True), (step("written"), False)])
def test_a_cell_needs_healing_unless_its_retry_recorded_anew(bundle, command, retry, is_listed):
    bundle.retry()
    bundle.results[0]["attempts"][0]["steps"] = [step("evicted", "unconfirmed")]
    bundle.results[0]["steps"] = [retry]
    tests = json.loads(command("results", bundle.save(), "--evicted")[1])["tests"]
    assert [test["test_id"] for test in tests] == ["save"] * is_listed
    answer = json.loads(command("results", bundle.folder, "--test-id", "save")[1])
    assert answer["attempts"][0]["steps"][0]["cache"]["outcomeReason"] == "unconfirmed"
    assert (answer["evicted"], answer["steps"][0]["instruction"]) == (is_listed, "save it")


def settled(ref=None, config=None, heal=False, **cell_options):
    config = config or AgentConfig()
    source = SimpleNamespace(ref=ref, project=SimpleNamespace(agent=config))
    options = with_cache_settled(
        LaneOptions(heal=heal, cell_options=CellOptions(**cell_options)), source
    )
    config = in_effect(config, options.cell_options)
    return config.cache, config.strict_cache


def test_the_mode_comes_from_the_flag_the_config_or_the_place(monkeypatch):
    writes, off = AgentConfig(cache="read-write"), AgentConfig(cache="off")
    assert settled() == ("read-write", False)
    assert settled(ref="main") == settled("main", writes) == ("read-only", False)
    assert settled("main", off) == ("off", False)
    monkeypatch.setenv("CI", "true")
    assert settled(strict_cache=True) == ("read-only", True)
    assert (
        settled(config=writes) == settled(config=off, cache="read-write") == ("read-write", False)
    )
    strict = AgentConfig(cache="read-only", strict_cache=True)
    assert settled(config=strict) == ("read-only", True)
    assert settled(config=strict, heal=True) == ("read-write", False)


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        ({"ref": "main", "cache": "read-write"}, "thrown away"),
        ({"cache": "off", "strict_cache": True}, "needs the cache"),
        ({"heal": True, "cache": "read-only", "ref": "a"}, "leave out --cache read-only, --ref"),
    ],
)
def test_flags_that_contradict_each_other(flags, hint):
    with pytest.raises(UsageError, match=hint):
        settled(**flags)


def test_the_stored_sample_opens_under_its_own_name():
    sample = REPOSITORY / "tests/samples/steps-v1"
    ((_, result),) = read_lines(sample / "results.jsonl", Result)
    cache = result.steps[0].cache
    assert (cache.mode, cache.outcome, cache.outcome_reason) == (
        "self-finalized",
        "kept",
        "confirmed",
    )
    data = (sample / f"{cache.entry}.json").read_bytes()
    flow = read_flow(data)
    assert (name_of(flow.key), flow_text(flow).encode()) == (cache.entry, data)
    assert [move.verb for move in flow.actions] == ["click", "click"]


def test_the_sample_of_version_2_opens_under_its_own_name():
    (path,) = (REPOSITORY / "tests/samples/steps-v2").iterdir()
    flow = read_flow(path.read_bytes())
    assert (name_of(flow.key), flow_text(flow).encode()) == (path.stem, path.read_bytes())
    assert [move.verb for move in flow.actions] == ["click", "click_with", "hover"]
