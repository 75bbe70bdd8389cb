"""The tasks that run a project."""

from typing import TYPE_CHECKING, cast, get_args

from desklane.cli.command import (
    Context,
    command,
    help_for,
    number_of,
    words_after_dashes,
)
from desklane.errors import UsageError
from desklane.text import suggest

if TYPE_CHECKING:
    from desklane.config.options import CellOptions

_HELP = {
    "artifact_dir": "the run's folder (default: artifacts/NAME/PLATFORM)",
    "cache": "read-write, read-only or off: how steps use their recordings",
    "cell": "only the cells whose id, or else whose test's name, matches this glob",
    "heal": "only the cells whose recordings this lane's last run evicted; shows the changes",
    "keep_report": "leave the last run and its report in place, and write to a new folder",
    "last_failed": "only the cells that have failed, and not passed since",
    "list": "print the cells that would run, and run none",
    "name": "a lane in the config",
    "pause_on_failure": "watch, and keep a failed cell's app open until Enter is pressed",
    "prove": "run each cell again without its last checked action, and fail it if it still passes",
    "ref": "use this commit, in a worktree, instead of the checkout",
    "repeat": "run each cell this many times",
    "retries": "try a failed cell again up to this many times (default: the lane's)",
    "sha": "the full commit id that the run is pinned to, as `resolve` printed it",
    "shard": "I/N: only the I-th of N parts of the lane",
    "strict_cache": "fail a step whose recording is stale, and call no model",
    "update_baselines": "write each new or changed screenshot as its baseline",
    "watch": "show the private desktop over VNC, on loopback",
    "workers": "how many desktops run cells at once (default: by cores and memory)",
}


def _cell_options(
    update_baselines: bool, cache: str | None, strict_cache: bool, prove: bool = False
) -> "CellOptions":
    from desklane.config.model import CacheMode
    from desklane.config.options import CellOptions

    if cache is not None and cache not in get_args(CacheMode):
        raise UsageError(f'--cache can\'t be "{cache}"; {suggest(cache, get_args(CacheMode))}')
    mode = cast("CacheMode | None", cache)
    return CellOptions(
        update_baselines=update_baselines, cache=mode, strict_cache=strict_cache, prove=prove
    )


_SWITCHES = ("update_baselines", "cache", "strict_cache")


@command(help=help_for(_HELP, "ref", "workers", "artifact_dir", *_SWITCHES))
def e2e(
    c: Context,
    ref: str | None = None,
    workers: str | None = None,
    artifact_dir: str | None = None,
    update_baselines: bool = False,
    cache: str | None = None,
    strict_cache: bool = False,
) -> int:
    """Run every lane, then validate, report and upload."""
    from desklane.config.options import LaneOptions
    from desklane.run import stages

    cell_options = _cell_options(update_baselines, cache, strict_cache)
    options = LaneOptions(workers=number_of("--workers", workers), cell_options=cell_options)
    return stages.e2e(ref, options, artifact_dir)


@command(help=dict(_HELP))
def lane(
    c: Context,
    name: str,
    cell: str | None = None,
    last_failed: bool = False,
    shard: str | None = None,
    list: bool = False,
    repeat: str | None = None,
    retries: str | None = None,
    watch: bool = False,
    pause_on_failure: bool = False,
    ref: str | None = None,
    sha: str | None = None,
    workers: str | None = None,
    artifact_dir: str | None = None,
    update_baselines: bool = False,
    cache: str | None = None,
    strict_cache: bool = False,
    heal: bool = False,
    keep_report: bool = False,
    prove: bool = False,
) -> int:
    """Run one lane with its preflight. pytest's own arguments may follow after --."""
    from desklane.config.options import LaneOptions
    from desklane.run import stages
    from desklane.run.shards import parse_shard

    options = LaneOptions(
        workers=number_of("--workers", workers),
        cell_glob=cell,
        last_failed=last_failed,
        heal=heal,
        keep_report=keep_report,
        shard=None if shard is None else parse_shard(shard),
        repeat=number_of("--repeat", repeat) or 1,
        retries=number_of("--retries", retries, least=0),
        watch=watch or pause_on_failure,
        pause_on_failure=pause_on_failure,
        pytest_arguments=words_after_dashes(c),
        cell_options=_cell_options(update_baselines, cache, strict_cache, prove),
    )
    writing = {
        "--update-baselines": update_baselines,
        "--heal": heal,
        "--cache read-write": cache == "read-write",
    }
    if prove and (flags := [flag for flag, is_given in writing.items() if is_given]):
        raise UsageError(
            f"--prove writes no baseline and no recording; leave out {', '.join(flags)}"
        )
    if list:
        return stages.list_cells(name, options, ref, artifact_dir)
    return stages.lane(name, options, ref, sha, artifact_dir)


@command(help=help_for(_HELP, "ref"))
def resolve(c: Context, ref: str | None = None) -> int:
    """Print the full SHA that a run would pin."""
    from desklane.run import stages

    return stages.resolve(ref)


@command(help=help_for(_HELP, "ref"))
def matrix(c: Context, ref: str | None = None) -> int:
    """Print the lanes as a GitHub Actions matrix."""
    from desklane.run import stages

    return stages.matrix(ref)


@command(help=help_for(_HELP, "artifact_dir"))
def build(c: Context, artifact_dir: str | None = None) -> int:
    """Build every app whose inputs have changed."""
    from desklane.run import stages

    return stages.build(artifact_dir)


@command(help=help_for(_HELP, "artifact_dir"))
def preflight(c: Context, artifact_dir: str | None = None) -> int:
    """Check that this machine can run every app and record it."""
    from desklane.run import stages

    return stages.preflight(artifact_dir)
