"""What a cell adds to its app's table: arguments, variables, and files for its home."""

import os
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from desklane.config.model import HOME_MARK, AppConfig, Text, Variables
from desklane.errors import UsageError

LAUNCH_KEYS = ("args", "env", "home")


class LaunchOptions(Struct, kw_only=True, frozen=True):
    """The additions of a mark and of `launch()`. `homes` are copied in their order."""

    args: list[str] = []
    env: dict[str, str] = {}
    homes: list[str] = []

    def plus(
        self, root: Path, args: object = None, env: object = None, home: object = None
    ) -> "LaunchOptions":
        """Add values as a user gives them, or raise UsageError. `home` starts from `root`."""
        homes = [] if home is None else [_folder(home, root)]
        return LaunchOptions(
            args=[*self.args, *as_words("args", [] if args is None else args)],
            env=self.env | as_variables({} if env is None else env),
            homes=[*self.homes, *homes],
        )

    def applied_to(self, app: AppConfig, home: Path) -> AppConfig:
        """Return the app's table with these additions, and with the path for each {home}."""
        command = [with_home(word, home) for word in (*app.command, *self.args)]
        env = {name: with_home(value, home) for name, value in (app.env | self.env).items()}
        return replace(app, command=command, env=env)


def with_home(text: str, home: Path) -> str:
    return text.replace(HOME_MARK, str(home))


def as_words(name: str, given: object) -> list[str]:
    """Return a list of strings and paths as strings, or raise UsageError."""
    try:
        words = [*map(_as_text, given)] if isinstance(given, list | tuple) else given
        return msgspec.convert(words, list[Text])
    except msgspec.ValidationError:
        rule = 'a list with a string or a path for each word, such as ["--open", "{home}/a.txt"]'
        raise UsageError(f"{name} can't be {given!r}; it is {rule}") from None


def as_variables(given: object) -> dict[str, str]:
    """Return a mapping of names to strings and paths as strings, or raise UsageError."""
    try:
        table = {k: _as_text(v) for k, v in given.items()} if isinstance(given, Mapping) else given
        variables: dict[str, str] = msgspec.convert(table, Variables)
    except msgspec.ValidationError:
        # Without the values, which may be secrets.
        raise UsageError('env is a dictionary of strings, such as {"DEBUG": "1"}') from None
    return variables


def _as_text(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _folder(given: object, root: Path) -> str:
    if not (isinstance(written := _as_text(given), str) and written):
        raise UsageError(f'home can\'t be {given!r}; it is a folder, such as "tests/home"')
    if not os.path.isdir(root / written):  # noqa: PTH112
        raise UsageError(f'home names "{written}", which is no folder; paths start from {root}')
    return str(root / written)
