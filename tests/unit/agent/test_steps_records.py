"""Steps in results, in the answers to programs, and in a run's flags."""

import itertools
import json
from types import SimpleNamespace
from typing import get_args

import jsonschema
import pytest
from support.projects import CALC, REPOSITORY, git

from desklane.agent.cache_entry import name_of
from desklane.agent.model_executor import ModelExecutor
from desklane.authoring import gitignore
from desklane.config.load import load_project
from desklane.config.model import AgentConfig
from desklane.config.options import LaneOptions, Switches
from desklane.errors import UsageError
from desklane.plugin.agent_setup import default_executor, in_effect
from desklane.records.cells import Result
from desklane.records.flows import flow_text, read_flow
from desklane.records.jsonfiles import read_lines
from desklane.records.steps import Outcome, OutcomeReason
from desklane.run.replay_cache import with_cache_settled
from desklane.validation.validate import validate_bundle

pytest_plugins = ["support.browser"]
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


def test_the_reports_show_each_outcome_and_the_calls_saved(bundle, command, open_report):
    hostile = {"instruction": "<b>save</b> | it", "model_calls_saved": 4, "turns": [1]}
    bundle.results[0]["steps"] = [step("kept", "confirmed") | hostile]
    total = "1 step, 1 replayed whole; recordings: 1 kept; 0 model calls made, 4 saved"
    assert total in command("report", bundle.save())[1]
    assert "kept (confirmed) | 0 made, 4 saved" in (bundle.folder / "summary.md").read_text()
    assert total in open_report(bundle.folder).locator(".verdict").inner_text()
    card = open_report(bundle.folder, "#/native/save").get_by_role("region", name="Steps")
    shown = " ".join(card.locator("tbody").inner_text().split())
    assert shown == (
        "<b>save</b> | it 1 self-finalized (1 of 1 replayed) kept (confirmed) 0 made, 4 saved"
    )
    assert "kept (confirmed); model calls saved: 4" in (bundle.folder / "junit.xml").read_text()


def test_the_service_tells_of_steps(bundle):
    import grpc
    from google.protobuf import descriptor_pool, message_factory

    from desklane.results import grpc_schema, grpc_server

    (pool := descriptor_pool.DescriptorPool()).Add(grpc_schema.descriptor())
    bundle.results[0]["steps"] = [step("evicted", "repaired")]

    def call(channel, method, **fields):
        request, reply = (
            message_factory.GetMessageClass(pool.FindMessageTypeByName(f"desklane.v1.{k.__name__}"))
            for k in grpc_schema.METHODS[method]
        )
        send = channel.unary_unary(f"/desklane.v1.Results/{method}")
        return reply.FromString(send(request(**fields).SerializeToString(), timeout=30))

    direct = [("grpc.enable_http_proxy", 0)]
    with (
        grpc_server.serving(bundle.save(), 0) as port,
        grpc.insecure_channel(f"127.0.0.1:{port}", direct) as channel,
    ):
        assert [t.test_id for t in call(channel, "ListTests", evicted=True).tests] == ["save"]
        assert call(channel, "GetTestResults", test_id="save").steps[0].cache.outcomeReason == (
            "repaired"
        )


def settled(ref=None, config=None, heal=False, **switches):
    config = config or AgentConfig()
    source = SimpleNamespace(ref=ref, project=SimpleNamespace(agent=config))
    options = with_cache_settled(LaneOptions(heal=heal, switches=Switches(**switches)), source)
    config = in_effect(config, options.switches)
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


def test_healing_needs_a_first_pass(project, command):
    code, printed = command("lane", "native", "--heal", cwd=project.root)
    assert (code, "run the lane without --heal first" in printed) == (2, True)


def test_the_config_chooses_the_executor(project):
    project.write("desklane.toml", f'agent.executor = "model"\n{CALC}')
    assert isinstance(default_executor(load_project(project.root)), ModelExecutor)


def test_what_init_ignores_leaves_the_cache_to_be_committed(project):
    project.write(".gitignore", "\n".join(gitignore.wanted_lines(project.root, "calc")))
    for folder in ("cache", "state", "uploads"):
        project.write(f".desklane/{folder}/a.json", "{}")
    untracked = git(project.root, "ls-files", "--others", "--exclude-standard", ".desklane")
    assert untracked == ".desklane/cache/a.json"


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
