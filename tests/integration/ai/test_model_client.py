"""The model client, against a loopback server."""

import json
from typing import Annotated

import pytest
from msgspec import Meta, Struct
from support.models import HANG, model_server  # noqa: F401

from desklane.ai import client
from desklane.ai.client import Model, NoAnswerError
from desklane.config.model import ModelConfig
from desklane.errors import NotReadyError
from desklane.records.vision import Usage

GOOD = '{"share": 0.5, "why": null}'
both = pytest.mark.parametrize("name", ["openai:local", "anthropic:claude-sonnet-4-6"])


class Guess(Struct):
    share: Annotated[float, Meta(ge=0, le=1)]
    why: str | None


@pytest.fixture
def server(model_server, monkeypatch):  # noqa: F811
    model_server.pauses = []
    monkeypatch.setattr(client, "sleep", model_server.pauses.append)
    return model_server


def model_at(server, *replies, name="openai:local", **options):
    server.replies = list(replies)
    return Model(ModelConfig(name=name, base_url=server.url, **options))


@both
def test_the_schema_and_the_image_go_out_and_tokens_are_counted(server, name):
    model = model_at(server, GOOD, name=name)
    assert model.ask(Guess, "Be brief.", "How much?", [b"pixels"]) == Guess(0.5, None)
    body = server.requests[0]["body"]
    assert '"share"' in json.dumps(body.get("response_format") or body["output_config"])
    assert all(part in json.dumps(body) for part in ("Be brief.", "How much?", "cGl4ZWxz"))
    assert model.usage == Usage(calls=1, input_tokens=100, output_tokens=10)


@pytest.mark.parametrize(
    "reply", [f"```json\n{GOOD}\n```", f"Here:\n{GOOD}\nDone.", f"<think>{{a}}</think>{GOOD}"]
)
def test_wrapping_is_taken_off(server, reply):
    assert model_at(server, reply).ask(Guess, "", "?").share == 0.5


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "empty"),
        ("It looks fine.", "no JSON"),
        (GOOD[:-4], "doesn't parse"),
        (GOOD + GOOD, "doesn't parse"),
        ('{"share": NaN, "why": null}', "NaN"),
        ('{"share": 100, "why": null}', "<= 1"),
        ('{"share": "0.5", "why": null}', "Expected `float`"),
        ('{"share": 0.5}', "why"),
        ({"text": GOOD, "cut": True}, "cut off"),
        ({"raw": b"<html>"}, "Error"),
        ({"status": 503}, "HTTP 503"),
    ],
)
def test_a_bad_reply_is_tried_three_times_and_no_more(server, reply, cause):
    with pytest.raises(NoAnswerError, match=f"in 3 calls: .*{cause}"):
        model_at(server, reply).ask(Guess, "", "?")
    assert len(server.requests) == 3


@both
def test_a_rate_limit_is_waited_out_and_a_cut_reply_gets_more_room(server, name):
    limited = {"status": 429, "headers": {"Retry-After": "7"}}
    model = model_at(server, limited, {"text": "{", "cut": True}, GOOD, name=name)
    assert model.ask(Guess, "", "?").share == 0.5
    bodies = [request["body"] for request in server.requests]
    room = [body.get("max_tokens") or body["max_completion_tokens"] for body in bodies]
    assert (server.pauses[0], room, model.usage.calls) == (7, [2048, 2048, 4096], 3)


@pytest.mark.parametrize(
    ("reply", "pauses"),
    [
        ({"status": 503}, [0.5, 1]),
        ({"status": 429, "headers": {"Retry-After": "900"}}, [30, 30]),
        ("It looks fine.", [0, 0]),
        ({"status": 400}, [0]),
        ({"status": 404}, []),
    ],
)
def test_only_a_busy_server_is_waited_for_and_never_after_the_last_call(server, reply, pauses):
    with pytest.raises(NoAnswerError, match=f"in {len(pauses) + 1} call"):
        model_at(server, reply).ask(Guess, "", "?")
    assert (server.pauses, len(server.requests)) == (pauses, len(pauses) + 1)


def test_a_silent_server_times_out(server):
    with pytest.raises(NoAnswerError, match=r"timed out after 0\.1 s"):
        model_at(server, HANG, timeout=0.1).ask(Guess, "", "?")


def test_a_server_that_takes_no_schema_is_asked_without(server):
    assert model_at(server, {"status": 400}, GOOD).ask(Guess, "", "?").share == 0.5
    assert ["response_format" in r["body"] for r in server.requests] == [True, False]


@both
def test_only_the_named_key_is_sent_and_only_to_the_named_address(server, name, monkeypatch):
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(variable, "hosted-key")
    for variable in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(variable, f"{server.url}/elsewhere")
    moved = {"status": 307, "headers": {"Location": f"{server.url}/elsewhere"}}
    with pytest.raises(NoAnswerError):
        model_at(server, moved, name=name).ask(Guess, "", "?")
    monkeypatch.setenv("MY_KEY", "my-own-key")
    refusal = {"status": 401, "text": "my-own-key is wrong"}
    with pytest.raises(NoAnswerError, match=r"in 1 call: HTTP 401.*\*\*\* is wrong"):
        model_at(server, refusal, name=name, api_key_env="MY_KEY").ask(Guess, "", "my-own-key")
    assert "my-own-key" in str(server.requests[-1]["headers"])
    for request in server.requests:
        assert request["path"].startswith(("/chat/", "/v1/messages"))
        assert "hosted-key" not in str(request["headers"])
        assert "my-own-key" not in str(request["body"])


def test_a_missing_key_is_named(server):
    with pytest.raises(NotReadyError, match="NO_SUCH_KEY is not set"):
        model_at(server, api_key_env="NO_SUCH_KEY")
