"""The [vision] and [model] tables. Each key's description is what an error tells the user."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from desklane.errors import UsageError


class VisionConfig(Struct, kw_only=True, frozen=True):
    gate: Annotated[bool, Meta(description="true or false, without quotes")] = False
    judge: Annotated[Literal["embedded", "model"], Meta(description='"embedded" or "model"')] = (
        "embedded"
    )
    ignore_console: Annotated[
        list[Annotated[str, Meta(pattern=r"\S")]],
        Meta(description='a list of pieces of text, such as ["gtk_widget_measure"]'),
    ] = []

    def model_among(self, configured: "ModelConfig | None") -> "ModelConfig | None":
        """None for the embedded judge. A [model] alone sends no screenshot anywhere."""
        if self.judge == "model" and not configured:
            raise UsageError(
                'vision.judge is "model", but there is no [model]; add one with a name'
            )
        return configured if self.judge == "model" else None


class ModelConfig(Struct, kw_only=True, frozen=True):
    name: Annotated[
        str,
        Meta(
            pattern=r"\A(?:anthropic|openai):[!-~]+\Z",
            description='"anthropic:MODEL", or "openai:MODEL" for any OpenAI-compatible endpoint',
        ),
    ]
    base_url: Annotated[
        str,
        Meta(
            pattern=r"\Ahttps?://(?:[\w.-]+|\[[\da-fA-F:]+])(?::\d{1,5})?(?:/[\w./~%@:+-]*)?\Z",
            description='a URL with no password or query, such as "http://127.0.0.1:8080/v1"',
        ),
    ] = ""
    api_key_env: Annotated[
        str,
        Meta(
            pattern=r"\A[A-Za-z_]\w*\Z",
            description='the name of the variable that holds the key, such as "MODEL_KEY"',
        ),
    ] = ""
    timeout: Annotated[
        float, Meta(gt=0, le=3600, description="a number of seconds above 0 and up to 3600")
    ] = 60
