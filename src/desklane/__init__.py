"""End-to-end tests for desktop applications, with proof of what happened."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from desklane.driver import App, Locator, expect

__all__ = ["App", "Locator", "expect"]


def __getattr__(name: str) -> Any:
    # Lazy, because pytest imports this package in every project where it is installed.
    if name in __all__:
        from desklane import driver

        return getattr(driver, name)
    raise AttributeError(f"module 'desklane' has no attribute {name!r}")
