"""What a caller asks of a lane, beside its config."""

from dataclasses import dataclass, field

from desklane.config.switches import Switches
from desklane.records.run import Filters, Shard


@dataclass(frozen=True)
class LaneOptions:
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
    switches: Switches = field(default_factory=Switches)
    # Keys of [desktop], in place of the lane's own.
    look: dict[str, object] = field(default_factory=dict)

    @property
    def filters(self) -> Filters:
        return Filters(
            cell=self.cell_glob,
            cell_ids=self.cell_ids,
            repeat=self.repeat if self.repeat > 1 else None,
            pytest_arguments=self.pytest_arguments or None,
            prove=self.switches.prove or None,
        )

    @property
    def is_filtered(self) -> bool:
        return self.filters != Filters()
