"""The task of the vision gate."""

from desklane.commands.declaring import Context, command
from desklane.commands.outcomes import errors_as_exit_codes, finish

_HELP = {
    "directory": "a folder of screenshots, each with an optional NAME.json; or a manifest",
    "model": "anthropic:NAME or openai:NAME (default: the config's judge, or the embedded one)",
    "base_url": "where --model is served, if not by its provider",
    "api_key_env": "the variable that holds the key of --model",
    "ignore_console": "pass over console errors with this text; it may be given several times",
}


@command(help=_HELP, iterable=["ignore_console"])
def judge(
    c: Context,
    directory: str,
    model: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    ignore_console: list[str] | None = None,
) -> None:
    """Judge screenshots for what they show. It needs no config."""
    with errors_as_exit_codes():
        from desklane.pipeline.vision import judge_folder

        flags = {"name": model, "base_url": base_url, "api_key_env": api_key_env}
        given = {key: value for key, value in flags.items() if value is not None}
        finish(judge_folder(directory, given, ignore_console or []))
