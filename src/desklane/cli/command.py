"""What all tasks share: their form, checks of their flags, and their exit codes.

Both the `desklane` command and Invoke run them. Invoke is not imported here, as that takes 0.1 s.
"""

import functools
import inspect
import shlex
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from desklane.errors import DesklaneError, Interrupted, NotReadyError, UsageError, describe_os_error
from desklane.text import suggest


class Context(Protocol):
    """The part of Invoke's context that a task uses."""

    @property
    def remainder(self) -> str:
        """The words that followed two dashes."""


class Command(NamedTuple):
    """A task with its flags' help. `iterable` names the flags that may be given several times."""

    body: Callable[..., int]
    help: dict[str, str]
    iterable: Sequence[str]


def command(
    help: dict[str, str], iterable: Sequence[str] = ()
) -> Callable[[Callable[..., int]], Command]:
    """Return a decorator that makes a `Command` of a function which returns an exit code."""

    def decorate(task: Callable[..., int]) -> Command:
        @functools.wraps(task)
        def body(*arguments: Any, **flags: Any) -> int:
            from desklane.report.terminal import say_error
            from desklane.system.process.signals import stop_on_signals

            try:
                with stop_on_signals():
                    return int(task(*arguments, **flags))
            except (DesklaneError, Interrupted, OSError) as error:
                failure = error
                if isinstance(failure, OSError):
                    fix = "check its permissions, and the room on its disk"
                    failure = NotReadyError(f"{describe_os_error(failure)}; {fix}")
                given = inspect.signature(task).bind(*arguments, **flags)
                given.apply_defaults()
                say_error(failure, given.arguments.get("format", "text"))
                return int(failure.exit_code)

        return Command(body, help, iterable)

    return decorate


def help_for(texts: dict[str, str], *names: str) -> dict[str, str]:
    """Return the help of these flags."""
    return {name: texts[name] for name in names}


def require_format(format: str, *known: str) -> None:
    """Raise unless the value of --format is one of those known."""
    if format not in known:
        raise UsageError(f'there is no --format "{format}"; {suggest(format, known)}')


def words_after_dashes(c: Context) -> list[str]:
    """Return the words after `--`. Invoke joins them by spaces, which loses quoting."""
    words = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    return words if " ".join(words) == c.remainder else shlex.split(c.remainder)


def number_of(flag: str, written: str | int | None, least: int = 1) -> int | None:
    """Parse a flag's small whole number."""
    if written is None:
        return None
    if not (str(written).isdecimal() and len(str(written)) < 4 and int(written) >= least):
        raise UsageError(f'{flag} "{written}" is no number from {least} to 999; try {flag} 2')
    return int(written)
