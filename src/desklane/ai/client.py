"""Asking a model for an answer of a given type, with bounded retries.

From a type to the schema that a model is given, and from its reply back to that type.
"""

import importlib.util
import json
import os
import re
import threading
from collections.abc import Sequence
from time import sleep
from typing import Any, TypeVar

import msgspec

from desklane.config.model import ModelConfig
from desklane.errors import NotReadyError
from desklane.records.jsonfiles import UnreadableError, parse
from desklane.records.vision import Usage
from desklane.redaction import redact, secret
from desklane.text import counted, one_line, shorten

Answer = TypeVar("Answer", bound=msgspec.Struct)

_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.S)


class UnusableError(Exception):
    """A reply that isn't the answer, and why."""


def schema_of(kind: type[msgspec.Struct]) -> dict[str, Any]:
    """With an object at the top, as the providers want it."""
    schema = msgspec.json.schema(kind)
    definitions = schema["$defs"]
    top: dict[str, Any] = definitions.pop(schema["$ref"].rpartition("/")[2])
    return top | ({"$defs": definitions} if definitions else {})


def parse_reply(text: str, kind: type[Answer]) -> Answer:
    """A fence or prose may stand around the object. A second object makes it ambiguous."""
    text = _THOUGHTS.sub("", text)
    if not text.strip():
        raise UnusableError("its reply was empty")
    if "{" not in text:
        raise UnusableError("its reply holds no JSON object")
    written = text[text.index("{") : text.rfind("}") + 1]
    try:
        parse(written)  # It refuses repeated keys and NaN, but drops nulls.
        return msgspec.convert(json.loads(written), kind)
    except UnreadableError as error:
        raise UnusableError(f"its reply {error}") from None
    except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
        raise UnusableError(f"its reply breaks the schema: {error}") from None


ATTEMPTS = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0
_MAX_TOKENS = 2048
_HOSTED = {
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
}


class NoAnswerError(NotReadyError):
    """The model gave nothing usable."""


class Model:
    """Several threads may ask at once. `usage` sums up all that they asked."""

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
        """The answer has passed all of `kind`'s constraints. Secrets in the text are masked."""
        from desklane.ai.request import CallError, Question

        schema = schema_of(kind)
        # Some servers take no schema, and others ignore it.
        rules = f"{instructions}\n\nReply with one JSON object of this schema: {json.dumps(schema)}"
        question = Question(redact(rules), redact(prompt), pngs, schema, _MAX_TOKENS)
        for attempt in range(1, ATTEMPTS + 1):
            pause = 0.0
            self._count(calls=1)
            try:
                reply = self._endpoint.send(question)
                self._count(input_tokens=reply.input_tokens, output_tokens=reply.output_tokens)
                if reply.is_cut_off:
                    question = question._replace(max_tokens=2 * question.max_tokens)
                    raise UnusableError("its reply was cut off")
                return parse_reply(reply.text, kind)
            except UnusableError as error:
                fault = str(error)
                # The same question would get the same reply.
                again = f"{prompt}\n\nAn earlier try failed: {fault}. Keep to the schema."
                question = question._replace(prompt=redact(again))
            except CallError as error:
                fault = str(error)
                if error.status in (400, 422) and question.schema:
                    question = question._replace(schema=None)
                elif not error.may_pass:
                    break
                else:
                    pause = error.retry_after or _FIRST_PAUSE * 2 ** (attempt - 1)
            if attempt < ATTEMPTS:
                sleep(min(pause, _LONGEST_PAUSE))
        fault = shorten(one_line(redact(fault)), 400)
        raise NoAnswerError(
            f"{self.name} gave no usable answer in {counted(attempt, 'call')}: {fault}",
            fix=f"check the model's name and key, and that {self.url} serves it",
        )

    def note_cached(self) -> None:
        self._count(cached=1)

    def _count(self, **amounts: int) -> None:
        with self._lock:
            for name, amount in amounts.items():
                setattr(self.usage, name, getattr(self.usage, name) + amount)


def _key_in(variable: str) -> str:
    if not variable:
        # With none at all, the providers' libraries would search the environment.
        return "none"
    if not (key := os.environ.get(variable, "").strip()):
        raise NotReadyError(f"the model's key is missing: {variable} is not set", fix="export it")
    return secret(key)
