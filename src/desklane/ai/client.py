"""Asks a language model for an answer of a given type, and tries again a few times."""

import importlib.util
import json
import os
import re
import threading
from collections.abc import Sequence
from time import sleep
from typing import Any, TypeVar

import msgspec
import tenacity

from desklane.config.model import ModelConfig
from desklane.errors import NotReadyError
from desklane.records.jsonfiles import UnreadableError, parse
from desklane.records.vision import Usage
from desklane.redaction import redact, secret
from desklane.text import counted, one_line, shorten

Answer = TypeVar("Answer", bound=msgspec.Struct)

_MAX_CALLS = 3
_BACKOFF = tenacity.wait_exponential(multiplier=0.5)
_LONGEST_PAUSE = 30.0
_MAX_TOKENS = 2048
# Each provider's own address, and the variable that holds the key for it.
_HOSTED = {
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
}
_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.S)


class NoAnswerError(NotReadyError):
    """The model gave no usable answer in any of its calls."""


class _UnusableReplyError(Exception):
    """A call gave no answer, but a changed question may get one at once."""


class Model:
    """A configured model. Several threads may ask it at once, and `usage` sums up their calls."""

    def __init__(self, config: ModelConfig) -> None:
        self.name, self.usage = config.name, Usage()
        provider, _, model = config.name.partition(":")
        if not all(map(importlib.util.find_spec, ("pydantic_ai", provider))):
            raise NotReadyError(
                "a model needs desklane's extra `ai`, which is not installed",
                fix="pip install 'pydantic-ai-slim[anthropic,openai]'",
            )
        from desklane.ai.request import Endpoint

        hosted_url, hosted_variable = _HOSTED[provider]
        self.url = config.base_url or hosted_url
        # A provider's own key never goes to another address unasked.
        key = _key_in(config.api_key_env or ("" if config.base_url else hosted_variable))
        self._endpoint = Endpoint(provider, model, self.url, key, config.timeout)
        self._lock = threading.Lock()

    def ask(
        self, kind: type[Answer], instructions: str, prompt: str, pngs: Sequence[bytes] = ()
    ) -> Answer:
        """Return an answer that meets all of `kind`'s constraints. Secrets are sent masked."""
        from desklane.ai.request import Question, RequestError

        schema = _schema_of(kind)
        # Some servers take no schema, and others ignore it.
        rules = f"{instructions}\n\nReply with one JSON object of this schema: {json.dumps(schema)}"
        question = Question(redact(rules), redact(prompt), pngs, schema, _MAX_TOKENS)

        def call() -> Answer:
            nonlocal question
            self._count(calls=1)
            try:
                reply = self._endpoint.send(question)
                self._count(input_tokens=reply.input_tokens, output_tokens=reply.output_tokens)
                if reply.is_cut_off:
                    question = question._replace(max_tokens=2 * question.max_tokens)
                    raise _UnusableReplyError("its reply was cut off")
                return _parse_reply(reply.text, kind)
            except _UnusableReplyError as error:
                # The same question would get the same reply.
                again = f"{prompt}\n\nAn earlier try failed: {error}. Keep to the schema."
                question = question._replace(prompt=redact(again))
                raise
            except RequestError as error:
                if error.status in (400, 422) and question.schema:
                    question = question._replace(schema=None)
                    raise _UnusableReplyError(str(error)) from None
                raise

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_UnusableReplyError)
            | tenacity.retry_if_exception(lambda e: isinstance(e, RequestError) and e.is_transient),
            stop=tenacity.stop_after_attempt(_MAX_CALLS),
            wait=_pause_after,
            sleep=sleep,
            reraise=True,
        )
        try:
            return retrying(call)
        except (_UnusableReplyError, RequestError) as error:
            # Not chained to the error below, since a server's message may repeat the key.
            cause = shorten(one_line(redact(str(error))), 400)
        calls = counted(retrying.statistics["attempt_number"], "call")
        raise NoAnswerError(
            f"{self.name} gave no usable answer in {calls}: {cause}",
            fix=f"check the model's name and key, and that {self.url} serves it",
        )

    def note_cached(self) -> None:
        self._count(cached=1)

    def _count(self, **amounts: int) -> None:
        with self._lock:
            for name, amount in amounts.items():
                setattr(self.usage, name, getattr(self.usage, name) + amount)


def _pause_after(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, _UnusableReplyError):
        return 0
    return min(getattr(error, "retry_after", 0) or _BACKOFF(state), _LONGEST_PAUSE)


def _key_in(variable: str) -> str:
    if not variable:
        # With none at all, the providers' libraries would search the environment.
        return "none"
    if not (key := os.environ.get(variable, "").strip()):
        raise NotReadyError(f"the model's key is missing: {variable} is not set", fix="export it")
    return secret(key)


def _schema_of(kind: type[msgspec.Struct]) -> dict[str, Any]:
    """Return the type's JSON schema with an object at the top, as the providers want it."""
    schema = msgspec.json.schema(kind)
    definitions = schema["$defs"]
    top: dict[str, Any] = definitions.pop(schema["$ref"].rpartition("/")[2])
    return top | ({"$defs": definitions} if definitions else {})


def _parse_reply(text: str, kind: type[Answer]) -> Answer:
    """Read the one JSON object in a reply. A code fence or prose may stand around it."""
    text = _THOUGHTS.sub("", text)
    if not text.strip():
        raise _UnusableReplyError("its reply was empty")
    if "{" not in text:
        raise _UnusableReplyError("its reply holds no JSON object")
    written = text[text.index("{") : text.rfind("}") + 1]
    try:
        parse(written)  # It refuses repeated keys and NaN, but drops nulls.
        return msgspec.convert(json.loads(written), kind)
    except UnreadableError as error:
        raise _UnusableReplyError(f"its reply {error}") from None
    except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
        raise _UnusableReplyError(f"its reply breaks the schema: {error}") from None
