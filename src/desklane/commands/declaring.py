"""A task, as both the `desklane` command and Invoke take it. Importing Invoke takes 0.1 s."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol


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
