"""Sends one request to a model through Pydantic AI.

Only its direct interface is used, because its Agent would also ask Pydantic's server for new
releases.
"""

import asyncio
import contextlib
import ipaddress
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx2
from pydantic_ai import BinaryContent, ModelRequest, UserPromptPart
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition


class Question(NamedTuple):
    """What is sent to a model. Without a `schema`, only the instructions ask for JSON."""

    instructions: str
    prompt: str
    pngs: Sequence[bytes]
    schema: dict[str, Any] | None
    max_tokens: int


class ModelReply(NamedTuple):
    """The text that a model sent back, and the tokens that the request used."""

    text: str
    is_cut_off: bool
    input_tokens: int
    output_tokens: int


class RequestError(Exception):
    """A request failed. `status` is the HTTP status, or None if no response came."""

    def __init__(self, cause: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.status, self.retry_after = status, retry_after
        self.is_transient = status is None or status in (408, 409, 429) or status >= 500


class Endpoint(NamedTuple):
    """A model at a provider's address, with the key for it."""

    provider: str
    model: str
    url: str
    key: str
    timeout: float

    def send(self, question: Question) -> ModelReply:
        """Make one request, with no retry. Raises RequestError for any failure."""
        try:
            return asyncio.run(self._send(question))
        except TimeoutError:
            raise RequestError(f"it timed out after {self.timeout:g} s") from None
        except ModelHTTPError as error:
            cause = f"HTTP {error.status_code}: {error.body}"
            raise RequestError(cause, error.status_code, error.retry_after or 0) from None
        except Exception as error:  # A server that isn't quite compatible can raise any kind.
            raise RequestError(f"{type(error).__name__}: {error}") from None

    async def _send(self, question: Question) -> ModelReply:
        # No redirect is followed, and no proxy sees what is meant for this machine.
        async with httpx2.AsyncClient(trust_env=not _is_local(self.url), timeout=None) as http:
            model, parameters = self._model(http), ModelRequestParameters()
            if question.schema and model.profile.get("supports_json_schema_output"):
                shape = OutputObjectDefinition(question.schema, name="answer", strict=True)
                parameters = ModelRequestParameters(output_mode="native", output_object=shape)
            images = [BinaryContent(png, media_type="image/png") for png in question.pngs]
            part = UserPromptPart([*images, question.prompt] if images else question.prompt)
            async with asyncio.timeout(self.timeout):
                response = await model_request(
                    model,
                    [ModelRequest([part], instructions=question.instructions)],
                    model_settings={"max_tokens": question.max_tokens},
                    model_request_parameters=parameters,
                    instrument=False,
                )
        is_cut_off, usage = response.finish_reason == "length", response.usage
        return ModelReply(response.text or "", is_cut_off, usage.input_tokens, usage.output_tokens)

    def _model(self, http: httpx2.AsyncClient) -> Model:
        options: dict[str, Any] = {"base_url": self.url, "api_key": self.key, "http_client": http}
        if self.provider == "anthropic":
            from anthropic import AsyncAnthropic
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            anthropic = AsyncAnthropic(**options, max_retries=0, timeout=self.timeout + 1)
            return AnthropicModel(
                self.model, provider=AnthropicProvider(anthropic_client=anthropic)
            )
        from openai import AsyncOpenAI
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        openai = AsyncOpenAI(**options, max_retries=0, timeout=self.timeout + 1)
        return OpenAIChatModel(self.model, provider=OpenAIProvider(openai_client=openai))


def _is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
