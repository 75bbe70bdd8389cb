"""Steps in the report's page, in the gRPC service, and in a project with git."""

from support.projects import CALC, git

from desklane.agent.model_executor import ModelExecutor
from desklane.authoring import repository
from desklane.config.load import load_project
from desklane.plugin.agent_setup import default_executor

pytest_plugins = ["support.browser"]


def step(outcome=None, reason=None, **fields):
    cache = {"mode": "self-finalized", "replayedActions": 1, "totalActions": 1, "entry": "a"}
    cache |= {"outcome": outcome, "outcomeReason": reason} | fields
    return {"instruction": "save it", "cache": {k: v for k, v in cache.items() if v is not None}}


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
    from google.protobuf import message_factory

    from desklane.results import grpc_server

    service = grpc_server.load_schema().FindServiceByName(grpc_server.SERVICE)
    bundle.results[0]["steps"] = [step("evicted", "repaired")]

    def call(channel, method, **fields):
        found = service.methods_by_name[method]
        request, reply = map(message_factory.GetMessageClass, (found.input_type, found.output_type))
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


def test_healing_needs_a_first_pass(project, command):
    code, printed = command("lane", "native", "--heal", cwd=project.root)
    assert (code, "run the lane without --heal first" in printed) == (2, True)


def test_the_config_chooses_the_executor(project):
    project.write("desklane.toml", f'agent.executor = "model"\n{CALC}')
    assert isinstance(default_executor(load_project(project.root)), ModelExecutor)


def test_what_init_ignores_leaves_the_cache_to_be_committed(project):
    project.write(".gitignore", "\n".join(repository.wanted_lines(project.root, "calc")))
    for folder in ("cache", "state", "uploads"):
        project.write(f".desklane/{folder}/a.json", "{}")
    untracked = git(project.root, "ls-files", "--others", "--exclude-standard", ".desklane")
    assert untracked == ".desklane/cache/a.json"
