"""The model executor's wire, against a server on loopback."""

import json

import pytest
from support.models import model_server  # noqa: F401
from support.steps import Cell, Notes, cache_outcome

from desklane import secret
from desklane.agent.model_executor import ModelExecutor
from desklane.agent.task import StepError
from desklane.ai import client
from desklane.config.model import ModelConfig
from desklane.errors import UsageError

WORDS = "save the note as {file}"
NAME, SAVE, APPLY = 2, 3, 4


@pytest.fixture
def cell(tmp_path):
    return Cell(tmp_path / "recordings")


@pytest.fixture
def model(model_server, monkeypatch):  # noqa: F811
    monkeypatch.setattr(client, "sleep", lambda _: None)

    def answering(*replies, provider="openai"):
        model_server.requests.clear()
        model_server.replies = list(replies)
        return ModelExecutor(ModelConfig(name=f"{provider}:tiny", base_url=model_server.url))

    answering.requests = model_server.requests
    return answering


def reply(action, widget=0, text=""):
    return json.dumps({"why": "so it seems", "action": action, "widget": widget, "text": text})


def prompt(request):
    content = request["body"]["messages"][-1]["content"]
    return content if isinstance(content, str) else content[0]["text"]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_model_works_a_step_out_once(cell, model, provider):
    replies = reply("type", NAME, "{file}"), reply("click", SAVE), reply("done")
    options = {"words": WORDS, "values": {"params": {"file": secret("s3cret-name.txt")}}}
    step = cell.run(Notes(), model(*replies, provider=provider), **options)
    assert (cache_outcome(step), step.model_calls) == ("missed no-entry written", 3)
    assert cell.app.status == "Save s3cret-name.txt"
    first, _, last = map(prompt, model.requests)
    assert WORDS in first
    assert '1. window "Notes"\n 2. textbox "Name"\n 3. button "Save"' in first
    assert 'click button "Save"\n' in last
    assert 'textbox "Name": ***' in last
    assert "s3cret" not in json.dumps([request["body"] for request in model.requests])

    step = cell.run(Notes(), model(reply("give_up")), **options)
    assert (cache_outcome(step), model.requests) == ("self-finalized kept confirmed", [])
    assert (step.model_calls_saved, cell.app.status) == (3, "Save s3cret-name.txt")


def test_a_model_is_told_of_the_replay_and_repairs_it(cell, model):
    cell.run()
    step = cell.run(Notes(dead=["Save"]), model(reply("click", APPLY), reply("done")))
    assert cache_outcome(step) == "agent-concluded end-mismatch evicted repaired"
    assert 'text "Save todo.txt" didn\'t appear' in prompt(model.requests[0])


def test_a_model_that_never_answers_evicts_nothing(cell, model):
    cell.run()
    before = cell.files
    down = model({"status": 503})
    step = cell.run(Notes(dead=["Save"]), down, fails=client.NoAnswerError, checks=False)
    assert (cache_outcome(step), step.status) == ("agent-concluded end-mismatch", "no-verdict")
    assert (step.model_calls, cell.files) == (3, before)


def test_wrong_actions_are_told_to_the_model_and_use_up_its_budget(cell, model):
    wrong = model(reply("type", 99, "x"), reply("click"))
    cell.run(Notes(), wrong, fails=StepError, max_actions=3)
    assert (cell.app.sent, len(model.requests)) == ([], 4)
    assert "click needs a widget" in prompt(model.requests[-1])


def test_a_model_may_give_up(cell, model):
    assert cell.run(Notes(), model(reply("give_up")), fails=StepError).status == "failed"
    assert "the model gave up: so it seems" in cell.error


def test_only_a_step_that_needs_a_model_needs_its_config(cell):
    cell.run(Notes(), ModelExecutor(None), fails=UsageError)
    assert "add [model]" in cell.error
    cell.run()
    assert cache_outcome(cell.run(Notes(), ModelExecutor(None))) == "self-finalized kept confirmed"
