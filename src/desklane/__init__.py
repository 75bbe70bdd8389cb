"""End-to-end tests for desktop applications, with proof of what happened."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from desklane.agent import Agent, Executor, Store, Task
    from desklane.driver import App, Locator, expect
    from desklane.redaction import secret

__all__ = ["Agent", "App", "Executor", "Locator", "Store", "Task", "expect", "secret"]
_HOMES = {"secret": "redaction", **dict.fromkeys(["Agent", "Executor", "Store", "Task"], "agent")}


def __getattr__(name: str) -> Any:
    # Lazy, because pytest imports this package in every project where it is installed.
    if name in __all__:
        return getattr(import_module(f"desklane.{_HOMES.get(name, 'driver')}"), name)
    raise AttributeError(f"module 'desklane' has no attribute {name!r}")
