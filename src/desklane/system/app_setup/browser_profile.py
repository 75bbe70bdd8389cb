"""A browser's profile folder in its new home.

Google Chrome opens no debugging port with its default folder, whatever the home. On Windows and
macOS a new home doesn't even move that folder, so the user's own browser would answer.
"""

import sys
from pathlib import Path

from desklane.config.model import AppConfig

_FLAG = "--user-data-dir"
_FOLDER = "profile"
# Where each browser has its profile on Linux, under ~/.config.
_USUAL_FOLDERS = (
    *("chromium", "google-chrome", "google-chrome-beta", "google-chrome-unstable"),
    *("google-chrome-for-testing", "microsoft-edge", "BraveSoftware/Brave-Browser", "vivaldi"),
)


def with_own_profile(app: AppConfig, arguments: list[str], home: Path, command: str) -> list[str]:
    """Return the arguments with the profile's flag. `command` is the text of the app's scripts."""
    if not app.shows_pages or any(word.startswith(_FLAG) for word in arguments):
        return arguments
    own = [f"{_FLAG}={home / _FOLDER}"]
    if sys.platform != "linux":
        own.append("--use-mock-keychain")
    elif app.toolkit == "electron" or _FLAG in command or _chooses_folder(app):
        # Electron has no such rule, and our flag would overrule the folder that the user chose.
        return arguments
    # Among the flags that we added, which are where the browser gets them.
    ours = "--password-store=basic"
    index = arguments.index(ours) if ours in arguments else _end_of_flags(arguments)
    return [*arguments[:index], *own, *arguments[index:]]


def _chooses_folder(app: AppConfig) -> bool:
    moving = ("CHROME_USER_DATA_DIR", "CHROME_CONFIG_HOME", "XDG_CONFIG_HOME", "HOME")
    return any(name in app.env for name in moving)


def _end_of_flags(arguments: list[str]) -> int:
    flags = [index for index, word in enumerate(arguments) if word.startswith("--") and word[2:]]
    return flags[-1] + 1 if flags else 0


def prepare_profile(app: AppConfig, home: Path, *, is_debugged: bool) -> dict[str, str]:
    """Make a Linux browser's profile folder, and return the variable that leads to it.

    The variable also gets through a wrapper that drops its arguments, and any flag overrules it.
    """
    is_browser = app.toolkit == "chromium" or (is_debugged and app.toolkit != "electron")
    if sys.platform != "linux" or not is_browser or _chooses_folder(app):
        return {}
    (profile := home / _FOLDER).mkdir()
    # Chrome compares the two paths as text, so a link at the usual place does no harm.
    for name in _USUAL_FOLDERS:
        (link := home / ".config" / name).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(profile)
    return {"CHROME_USER_DATA_DIR": str(profile)}
