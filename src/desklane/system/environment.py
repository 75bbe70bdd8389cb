"""What child processes may see of the caller's environment."""

import os
import re

# A git hook sets these, and they would point git in another folder at the user's index.
GIT_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
# All that could lead a child to the caller's desktop, or change how a toolkit behaves.
_DESKTOP_VARIABLE = re.compile(
    r"DISPLAY|XAUTHORITY|ICEAUTHORITY|XMODIFIERS|XENVIRONMENT|SESSION_MANAGER|WINDOWID|WINDOWPATH"
    r"|SWAYSOCK|I3SOCK|NO_AT_BRIDGE|ACCESSIBILITY_ENABLED|G_DEBUG|G_MESSAGES_DEBUG"
    r"|XDG_(?!DATA_DIRS$).*"
    r"|(WAYLAND|DBUS|AT_SPI|ATSPI|GDK|GSK|GTK\d?|GSETTINGS|DCONF|QT|QML\d?|KDE|GNOME|CLUTTER|SDL"
    r"|MOZ|ELECTRON|CHROME|CHROMIUM|OZONE|WEBKIT|WINIT|XCURSOR|XKB|IBUS|HYPRLAND|DESKTOP)_.*"
)


def without_desktop() -> dict[str, str]:
    """Return our environment without what leads to the caller's desktop or git hook."""
    return {
        name: value
        for name, value in os.environ.items()
        if not _DESKTOP_VARIABLE.fullmatch(name) and name not in GIT_HOOK_VARIABLES
    }


def in_ci() -> bool:
    """Return whether CI or GITHUB_ACTIONS is set to a true value."""
    return any(
        os.environ.get(name, "").strip().lower() not in ("", "0", "false", "no")
        for name in ("CI", "GITHUB_ACTIONS")
    )
