"""The tasks that run a project."""

from invoke.context import Context
from invoke.tasks import task

from desklane.tasks.outcomes import errors_as_exit_codes, finish, number_of, words_after_dashes

_HELP = {
    "artifact_dir": "the run's folder (default: artifacts/NAME/PLATFORM)",
    "cell": "only the cells whose id, or else whose test's name, matches this glob",
    "last_failed": "only the cells that failed in this lane's last run",
    "list": "print the cells that would run, and run none",
    "name": "a lane in the config",
    "pause_on_failure": "with --watch: keep a failed cell's app open until Enter is pressed",
    "ref": "use this commit, in a worktree, instead of the checkout",
    "repeat": "run each cell this many times",
    "retries": "try a failed cell again up to this many times (default: the lane's)",
    "sha": "the full commit id that the run is pinned to, as `resolve` printed it",
    "shard": "I/N: only the I-th of N parts of the lane",
    "watch": "show the private desktop over VNC, on loopback",
    "workers": "how many desktops run cells at once (default: by cores and memory)",
}


def _help(*names: str) -> dict[str, str]:
    return {name: _HELP[name] for name in names}


@task(help=_help("ref", "workers", "artifact_dir"), auto_shortflags=False)
def e2e(
    c: Context,
    ref: str | None = None,
    workers: str | None = None,
    artifact_dir: str | None = None,
) -> None:
    """Run every lane, then validate, report and upload."""
    with errors_as_exit_codes():
        from desklane.pipeline import running

        finish(running.e2e(ref, number_of("--workers", workers), artifact_dir))


@task(help=dict(_HELP), auto_shortflags=False)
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
) -> None:
    """Run one lane with its preflight. pytest's own arguments may follow after --."""
    with errors_as_exit_codes():
        from desklane.pipeline import running
        from desklane.pipeline.options import LaneOptions
        from desklane.pipeline.shards import parse_shard

        options = LaneOptions(
            workers=number_of("--workers", workers),
            cell_glob=cell,
            last_failed=last_failed,
            shard=None if shard is None else parse_shard(shard),
            repeat=number_of("--repeat", repeat) or 1,
            retries=number_of("--retries", retries, least=0),
            watch=watch or pause_on_failure,
            pause_on_failure=pause_on_failure,
            pytest_arguments=words_after_dashes(c),
        )
        if list:
            finish(running.list_cells(name, options, ref, artifact_dir))
        else:
            finish(running.lane(name, options, ref, sha, artifact_dir))


@task(help=_help("ref"), auto_shortflags=False)
def resolve(c: Context, ref: str | None = None) -> None:
    """Print the full SHA that a run would pin."""
    with errors_as_exit_codes():
        from desklane.pipeline import running

        finish(running.resolve(ref))


@task(help=_help("ref"), auto_shortflags=False)
def matrix(c: Context, ref: str | None = None) -> None:
    """Print the lanes as a GitHub Actions matrix."""
    with errors_as_exit_codes():
        from desklane.pipeline import running

        finish(running.matrix(ref))


@task(help=_help("artifact_dir"), auto_shortflags=False)
def build(c: Context, artifact_dir: str | None = None) -> None:
    """Build every app whose inputs have changed."""
    with errors_as_exit_codes():
        from desklane.pipeline import running

        finish(running.build(artifact_dir))


@task(help=_help("artifact_dir"), auto_shortflags=False)
def preflight(c: Context, artifact_dir: str | None = None) -> None:
    """Check that this machine can run every app and record it."""
    with errors_as_exit_codes():
        from desklane.pipeline import running

        finish(running.preflight(artifact_dir))
