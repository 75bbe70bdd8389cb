"""The tasks that work on evidence alone."""

from desklane.cli.command import Context, command, help_for, require_format
from desklane.errors import UsageError

_HELP = {
    "directory": "a folder of evidence",
    "evicted": "list only the tests that evicted a recording, and need another run",
    "failed": "list only the tests that make the run red",
    "format": "text or json",
    "include_logs": "put the text of the test's logs in the answer",
    "only_failed": "leave out the recordings of clean passes",
    "port": "on 127.0.0.1; 0 for any that is free (default: 50051)",
    "public_url": "where a browser finds --to, for links (default: from the S3 endpoint)",
    "save_durations": "bring desklane-durations.json, which balances shards, up to date",
    "sha": "the full commit id that the run is pinned to, as `resolve` printed it",
    "test_id": "a cell's id, LANE/ID, or pytest's id; without it, the tests are listed",
    "to": "a folder, or a URL such as s3://BUCKET/PREFIX (default: .desklane/uploads)",
}


@command(help=help_for(_HELP, "directory", "format"))
def validate(c: Context, directory: str, format: str = "text") -> int:
    """Validate one lane's bundle. It needs no config, git or display."""
    from desklane.run import bundle_stages

    require_format(format, "text", "json")
    return bundle_stages.validate(directory, as_json=format == "json")


@command(help=help_for(_HELP, "directory", "sha", "save_durations"))
def report(c: Context, directory: str, sha: str | None = None, save_durations: bool = False) -> int:
    """Find the bundles under a folder; validate, merge and render them."""
    from desklane.run import bundle_stages

    return bundle_stages.report(directory, sha, save_durations=save_durations)


@command(help=help_for(_HELP, "directory", "to", "only_failed", "public_url"))
def upload(
    c: Context,
    directory: str,
    to: str | None = None,
    only_failed: bool = False,
    public_url: str | None = None,
) -> int:
    """Publish a run, green or red, with a manifest of sizes and hashes."""
    from desklane.run import bundle_stages

    return bundle_stages.upload(directory, to, public_url, only_failed=only_failed)


_RUN_FOLDER = {"directory": "a run or a bundle (default: this project's last run)"}


@command(
    help=help_for(_HELP, "test_id", "include_logs", "failed", "evicted")
    | _RUN_FOLDER
    | {"format": "json or yaml"},
)
def results(
    c: Context,
    directory: str | None = None,
    test_id: str | None = None,
    include_logs: bool = False,
    failed: bool = False,
    format: str = "json",
    evicted: bool = False,
) -> int:
    """Print a run's tests, or all that is known of one, for a program."""
    from desklane.results import stages

    require_format(format, "json", "yaml")
    return stages.results(
        directory,
        test_id,
        format,
        include_logs=include_logs,
        failed=failed,
        evicted=evicted,
    )


@command(help=help_for(_HELP, "port") | _RUN_FOLDER)
def serve(c: Context, directory: str | None = None, port: str = "50051") -> int:
    """Answer as `results` does over gRPC, on loopback."""
    from desklane.results import stages

    if not (port.isdecimal() and len(port) < 6 and int(port) < 2**16):
        raise UsageError(f'--port "{port}" is no number from 0 to 65535; try --port 50051')
    return stages.serve(directory, int(port))


_JUDGE_HELP = {
    "directory": "a folder of screenshots, each with an optional NAME.json; or a manifest",
    "model": "anthropic:NAME or openai:NAME (default: the config's judge, or the embedded one)",
    "base_url": "where --model is served, if not by its provider",
    "api_key_env": "the variable that holds the key of --model",
    "ignore_console": "pass over console errors with this text; it may be given several times",
}


@command(help=_JUDGE_HELP, iterable=["ignore_console"])
def judge(
    c: Context,
    directory: str,
    model: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    ignore_console: list[str] | None = None,
) -> int:
    """Judge screenshots for what they show. It needs no config."""
    from desklane.run.vision_gate import judge_folder

    flags = {"name": model, "base_url": base_url, "api_key_env": api_key_env}
    given = {key: value for key, value in flags.items() if value is not None}
    return judge_folder(directory, given, ignore_console or [])
