"""The tasks that lead from an app to a first run, and from a red run back to a desk."""

from desklane.cli.command import Context, command, words_after_dashes

_TOOLKIT = "such as electron, tauri or qt (default: found out from the running app)"


@command(help={"toolkit": _TOOLKIT})
def init(c: Context, toolkit: str | None = None) -> int:
    """Set this folder up to test an app: init -- COMMAND..."""
    from desklane.authoring import init

    return init.init(words_after_dashes(c), toolkit)


@command(
    help={
        "app": "an app in the config (default: the only one); or give a command after --",
        "toolkit": _TOOLKIT,
        "artifact_dir": "where the screenshot goes (default: artifacts/inspect)",
    },
)
def inspect(
    c: Context, app: str | None = None, toolkit: str | None = None, artifact_dir: str | None = None
) -> int:
    """Print an app's tree with locators, and number its controls in a screenshot."""
    from desklane.authoring import inspector

    return inspector.inspect(app, words_after_dashes(c), toolkit, artifact_dir)


@command(
    help={
        "directory": "a bundle or a run, as a folder or a zip",
        "cell": "only the failed cells that match this glob; if none does, any that do",
        "watch": "show the private desktop over VNC, on loopback",
        "pause_on_failure": "watch, and keep a failed cell's app open until Enter is pressed",
        "artifact_dir": "the new run's folder (default: artifacts/repro/COMMIT)",
    },
)
def repro(
    c: Context,
    directory: str,
    cell: str | None = None,
    watch: bool = False,
    pause_on_failure: bool = False,
    artifact_dir: str | None = None,
) -> int:
    """Rerun what failed in a downloaded bundle, at its commit."""
    from desklane.config.options import LaneOptions
    from desklane.errors import UsageError
    from desklane.run import reproduce

    if words_after_dashes(c):
        raise UsageError("repro takes nothing after --; for pytest's arguments, use `lane`")
    options = LaneOptions(
        cell_glob=cell, watch=watch or pause_on_failure, pause_on_failure=pause_on_failure
    )
    return reproduce.repro(directory, options, artifact_dir)
