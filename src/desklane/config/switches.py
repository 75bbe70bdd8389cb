"""The flags of a run that reach into its cells."""

from msgspec import Struct

from desklane.config.agent import CacheMode


class Switches(Struct, kw_only=True, frozen=True):
    update_baselines: bool = False
    cache: CacheMode | None = None
    strict_cache: bool = False
    heals: bool = False
    prove: bool = False
