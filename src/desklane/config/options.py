"""What a caller asks of a lane through flags, beside its config."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec import Struct

from desklane.config.model import CacheMode, LaneConfig
from desklane.errors import UsageError
from desklane.records.run import Filters, Shard

REPEAT_SUFFIX = "-repeat"


class CellOptions(Struct, kw_only=True, frozen=True):
    """The options that reach into a lane's cells."""

    update_baselines: bool = False
    cache: CacheMode | None = None
    strict_cache: bool = False
    heals: bool = False
    prove: bool = False


@dataclass(frozen=True)
class LaneOptions:
    """The flags of `e2e`, `lane` and `repro`, parsed."""

    workers: int | None = None
    cell_glob: str | None = None
    cell_ids: list[str] | None = None
    last_failed: bool = False
    heal: bool = False
    keep_report: bool = False
    shard: Shard | None = None
    repeat: int = 1
    retries: int | None = None
    watch: bool = False
    pause_on_failure: bool = False
    pytest_arguments: list[str] = field(default_factory=list)
    cell_options: CellOptions = field(default_factory=CellOptions)
    # Keys of [desktop], in place of the lane's own.
    appearance: dict[str, object] = field(default_factory=dict)

    @property
    def filters(self) -> Filters:
        """The options that make a run less than the whole lane, as lane.json records them."""
        return Filters(
            cell=self.cell_glob,
            cell_ids=self.cell_ids,
            repeat=self.repeat if self.repeat > 1 else None,
            pytest_arguments=self.pytest_arguments or None,
            prove=self.cell_options.prove or None,
        )

    @property
    def is_filtered(self) -> bool:
        return self.filters != Filters()


def without_repeat(cell_id: str) -> str:
    """Return the id of the cell that this one repeats under --repeat, or else the id itself."""
    return re.sub(rf"{REPEAT_SUFFIX}\d+$", "", cell_id)


def require_applicable(options: LaneOptions, name: str, lane: LaneConfig) -> None:
    """Raise if a flag is given that a lane with a command can't honour."""
    given = {
        "--shard": options.shard is not None,
        "--repeat": options.repeat > 1,
        "--retries": bool(options.retries),
        "--workers": (options.workers or 1) > 1,
        "--heal": options.heal,
        "--prove": options.cell_options.prove,
        "--pause-on-failure": options.pause_on_failure,
        "pytest's arguments": bool(options.pytest_arguments),
    }
    if not lane.records:
        given |= {"--cell": options.cell_glob is not None, "--last-failed": options.last_failed}
    what = "a command" if lane.records else "a command without records"
    refuse_flags(given, f'lane "{name}" runs {what}, once and on one desktop')


def refuse_flags(given: Mapping[str, object], why: str) -> None:
    """Raise if any of these flags has a true value."""
    if flags := [flag for flag, value in given.items() if value]:
        raise UsageError(f"{why}; leave out {', '.join(flags)}")
