"""The [agent] table. Each key's description is what an error tells the user."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

CacheMode = Literal["read-write", "read-only", "off"]


class AgentConfig(Struct, kw_only=True, frozen=True):
    cache: Annotated[CacheMode | None, Meta(description='"read-write", "read-only" or "off"')] = (
        None
    )
    strict_cache: Annotated[bool, Meta(description="true or false, without quotes")] = False
    executor: Annotated[Literal["embedded", "model"], Meta(description='"embedded" or "model"')] = (
        "embedded"
    )
    max_actions: Annotated[int, Meta(ge=1, description="a whole number of 1 or more")] = 25
    timeout: Annotated[
        float, Meta(gt=0, le=86400, description="a number of seconds above 0 and up to 86400")
    ] = 30
