"""A task, as both the `desklane` command and Invoke take it. Importing Invoke takes 0.1 s.

What all tasks share: checking a flag's value, and ending with an exit code.
"""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from desklane.errors import DesklaneError, Interrupted, NotReadyError, UsageError, describe_os_error
from desklane.text import suggest


class Context(Protocol):
    @property
    def remainder(self) -> str:
        """What followed two dashes."""


class Exit(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


class Command(NamedTuple):
    """`iterable` names the flags that may be given several times."""

    body: Callable[..., None]
    help: dict[str, str]
    iterable: Sequence[str]


def command(
    help: dict[str, str], iterable: Sequence[str] = ()
) -> Callable[[Callable[..., None]], Command]:
    return lambda body: Command(body, help, iterable)


@contextmanager
def errors_as_exit_codes(format: str = "text") -> Iterator[None]:
    from desklane.report.terminal import say_error
    from desklane.system.process.signals import stop_on_signals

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


def finish(code: int) -> None:
    # Invoke ignores what a task returns.
    if code:
        raise Exit(code=int(code))


def require_format(format: str, *known: str) -> None:
    if format not in known:
        raise UsageError(f'there is no --format "{format}"; {suggest(format, known)}')


def words_after_dashes(c: Context) -> list[str]:
    """Invoke joins them with spaces, which would split a quoted one; our own cli quotes them."""
    words = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    return words if " ".join(words) == c.remainder else shlex.split(c.remainder)


def number_of(flag: str, written: str | int | None, least: int = 1) -> int | None:
    if written is None:
        return None
    if not (str(written).isdecimal() and len(str(written)) < 4 and int(written) >= least):
        raise UsageError(f'{flag} "{written}" is no number from {least} to 999; try {flag} 2')
    return int(written)
