"""Keeping the output of lanes that run side by side apart."""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec

Arguments = ParamSpec("Arguments")


class Voice:
    """Holds a lane's lines back until those of the lanes before it are out."""

    def __init__(self) -> None:
        self._held: list[Callable[[], object]] | None = []

    def __call__(
        self, speak: Callable[Arguments, object], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        if self._held is None:
            speak(*args, **kwargs)
        else:
            self._held.append(partial(speak, *args, **kwargs))

    def release(self) -> None:
        held, self._held = self._held or [], None
        for speak in held:
            speak()
