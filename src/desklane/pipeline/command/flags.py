"""The flags that a lane with a command can't honour."""

from desklane.config.model import LaneConfig
from desklane.errors import UsageError
from desklane.pipeline.options import LaneOptions


def require_applicable(options: LaneOptions, name: str, lane: LaneConfig) -> None:
    given = {
        "--shard": options.shard is not None,
        "--repeat": options.repeat > 1,
        "--retries": bool(options.retries),
        "--workers": (options.workers or 1) > 1,
        "--heal": options.heal,
        "--prove": options.switches.prove,
        "--pause-on-failure": options.pause_on_failure,
        "pytest's arguments": bool(options.pytest_arguments),
    }
    if not lane.records:
        given |= {"--cell": options.cell_glob is not None, "--last-failed": options.last_failed}
    if flags := [flag for flag, is_given in given.items() if is_given]:
        what = "a command" if lane.records else "a command without records"
        raise UsageError(
            f'lane "{name}" runs {what}, once and on one desktop; leave out {", ".join(flags)}'
        )
