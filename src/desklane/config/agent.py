"""The [agent] table. Each key's description is what an error tells the user."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

CacheMode = Literal["read-write", "read-only", "off"]


class AgentConfig(Struct, kw_only=True, frozen=True):
    cache: Annotated[CacheMode | None, Meta(description='"read-write", "read-only" or "off"')] = (
        None
    )
