"""The Invoke tasks. `from desklane.tasks import *` puts them in a project's tasks.py.

The pipeline is imported inside each task, so that listing them stays quick.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from invoke.context import Context
from invoke.exceptions import Exit
from invoke.tasks import task

from desklane.errors import DesklaneError, Interrupted, NotReadyError, UsageError, describe_os_error
from desklane.text import suggest

__all__ = [
    "build",
    "e2e",
    "lane",
    "matrix",
    "preflight",
    "report",
    "resolve",
    "results",
    "serve",
    "upload",
    "validate",
]

_HELP = {
    "artifact_dir": "the run's folder (default: artifacts/NAME/PLATFORM)",
    "cell": "only the cells whose id, or else whose test's name, matches this glob",
    "directory": "a folder of evidence",
    "failed": "list only the tests that neither passed nor were skipped",
    "format": "text or json",
    "include_logs": "put the text of the test's logs in the answer",
    "name": "a lane in the config",
    "only_failed": "leave out the recordings of clean passes",
    "port": "on 127.0.0.1; 0 for any that is free (default: 50051)",
    "public_url": "where a browser finds --to, for links (default: from the S3 endpoint)",
    "ref": "use this commit, in a worktree, instead of the checkout",
    "sha": "the full commit id that the run is pinned to, as `resolve` printed it",
    "test_id": "a cell's id, LANE/ID, or pytest's id; without it, the tests are listed",
    "to": "a folder, or a URL such as s3://BUCKET/PREFIX (default: .desklane/uploads)",
    "workers": "how many desktops run cells at once (default: by cores and memory)",
}


def _help(*names: str) -> dict[str, str]:
    return {name: _HELP[name] for name in names}


@contextmanager
def _errors_as_exit_codes(format: str = "text") -> Iterator[None]:
    from desklane.pipeline.signals import stop_on_signals
    from desklane.pipeline.terminal import say_error

    try:
        with stop_on_signals():
            yield
    except (DesklaneError, Interrupted, OSError) as error:
        failure = error
        if isinstance(failure, OSError):
            fix = "check its permissions, and the room on its disk"
            failure = NotReadyError(f"{describe_os_error(failure)}; {fix}")
        say_error(failure, format)
        raise Exit(code=int(failure.exit_code)) from None


def _finish(code: int) -> None:
    # Invoke ignores what a task returns.
    if code:
        raise Exit(code=int(code))


def _require_format(format: str, *known: str) -> None:
    if format not in known:
        raise UsageError(f'there is no --format "{format}"; {suggest(format, known)}')


def _worker_count(written: str | int | None) -> int | None:
    if written is None:
        return None
    if not (str(written).isdecimal() and len(str(written)) < 4 and int(written) > 0):
        raise UsageError(f'--workers "{written}" is no number from 1 to 999; try --workers 2')
    return int(written)


@task(help=_help("ref", "workers", "artifact_dir"), auto_shortflags=False)
def e2e(
    c: Context,
    ref: str | None = None,
    workers: str | None = None,
    artifact_dir: str | None = None,
) -> None:
    """Run every lane, then validate, report and upload."""
    with _errors_as_exit_codes():
        from desklane.pipeline import running

        _finish(running.e2e(ref, _worker_count(workers), artifact_dir))


@task(help=_help("name", "cell", "ref", "sha", "workers", "artifact_dir"), auto_shortflags=False)
def lane(
    c: Context,
    name: str,
    cell: str | None = None,
    ref: str | None = None,
    sha: str | None = None,
    workers: str | None = None,
    artifact_dir: str | None = None,
) -> None:
    """Run one lane with its preflight. Without --sha, or with --cell, it is diagnostic."""
    with _errors_as_exit_codes():
        from desklane.pipeline import running

        _finish(running.lane(name, cell, ref, sha, _worker_count(workers), artifact_dir))


@task(help=_help("ref"), auto_shortflags=False)
def resolve(c: Context, ref: str | None = None) -> None:
    """Print the full SHA that a run would pin."""
    with _errors_as_exit_codes():
        from desklane.pipeline import running

        _finish(running.resolve(ref))


@task(help=_help("ref"), auto_shortflags=False)
def matrix(c: Context, ref: str | None = None) -> None:
    """Print the lanes as a GitHub Actions matrix."""
    with _errors_as_exit_codes():
        from desklane.pipeline import running

        _finish(running.matrix(ref))


@task(help=_help("artifact_dir"), auto_shortflags=False)
def build(c: Context, artifact_dir: str | None = None) -> None:
    """Build every app whose inputs have changed."""
    with _errors_as_exit_codes():
        from desklane.pipeline import running

        _finish(running.build(artifact_dir))


@task(help=_help("artifact_dir"), auto_shortflags=False)
def preflight(c: Context, artifact_dir: str | None = None) -> None:
    """Check that this machine can run every app and record it."""
    with _errors_as_exit_codes():
        from desklane.pipeline import running

        _finish(running.preflight(artifact_dir))


@task(help=_help("directory", "format"), auto_shortflags=False)
def validate(c: Context, directory: str, format: str = "text") -> None:
    """Judge one lane's bundle. It needs no config, git or display."""
    with _errors_as_exit_codes(format):
        from desklane.pipeline import judging

        _require_format(format, "text", "json")
        _finish(judging.validate(directory, as_json=format == "json"))


@task(help=_help("directory", "sha"), auto_shortflags=False)
def report(c: Context, directory: str, sha: str | None = None) -> None:
    """Find the bundles under a folder; validate, merge and render them."""
    with _errors_as_exit_codes():
        from desklane.pipeline import judging

        _finish(judging.report(directory, sha))


@task(help=_help("directory", "to", "only_failed", "public_url"), auto_shortflags=False)
def upload(
    c: Context,
    directory: str,
    to: str | None = None,
    only_failed: bool = False,
    public_url: str | None = None,
) -> None:
    """Publish a run, green or red, with a manifest of sizes and hashes."""
    with _errors_as_exit_codes():
        from desklane.pipeline import judging

        _finish(judging.upload(directory, to, public_url, only_failed=only_failed))


_RUN_FOLDER = {"directory": "a run or a bundle (default: this project's last run)"}


@task(
    help=_help("test_id", "include_logs", "failed") | _RUN_FOLDER | {"format": "json or yaml"},
    auto_shortflags=False,
)
def results(
    c: Context,
    directory: str | None = None,
    test_id: str | None = None,
    include_logs: bool = False,
    failed: bool = False,
    format: str = "json",
) -> None:
    """Print a run's tests, or all that is known of one, for a program."""
    with _errors_as_exit_codes(format):
        from desklane.pipeline import answering

        _require_format(format, "json", "yaml")
        _finish(
            answering.results(directory, test_id, format, include_logs=include_logs, failed=failed)
        )


@task(help=_help("port") | _RUN_FOLDER, auto_shortflags=False)
def serve(c: Context, directory: str | None = None, port: str = "50051") -> None:
    """Answer as `results` does over gRPC, on loopback."""
    with _errors_as_exit_codes():
        from desklane.pipeline import answering

        if not (port.isdecimal() and len(port) < 6 and int(port) < 2**16):
            raise UsageError(f'--port "{port}" is no number from 0 to 65535; try --port 50051')
        _finish(answering.serve(directory, int(port)))
