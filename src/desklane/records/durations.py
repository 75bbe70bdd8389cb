"""The committed file of cells' durations, from which every clone works out the same shards."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

DURATIONS = "desklane-durations.json"


class Durations(Struct, kw_only=True):
    """Milliseconds, by lane and cell id."""

    schema: Literal["desklane-durations/v1"] = "desklane-durations/v1"
    lanes: dict[str, dict[str, Annotated[int, Meta(ge=0, le=2**53)]]] = {}
