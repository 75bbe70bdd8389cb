"""What a cell uses: the app, its locators, and `expect`."""

from desklane.driver.app import App
from desklane.driver.checks import expect
from desklane.driver.locator import Locator

__all__ = ["App", "Locator", "expect"]
