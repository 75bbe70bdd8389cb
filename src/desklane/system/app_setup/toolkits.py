"""What an app of each toolkit needs in order to start, and to show its tree, on our desktop.

A browser also needs a profile folder of its own. Google Chrome opens no debugging port with its
default one, whatever the home. On Windows and macOS a new home doesn't even move that folder, so
the user's own browser would answer.
"""

import functools
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from desklane.config.model import AppConfig, DesktopConfig
from desklane.config.toolkit_names import KNOWN, known_toolkit, likely_toolkit
from desklane.system.distributions import install_command

_PASS_ON = 'a wrapper must pass its arguments on, as "$@" does'
_GTK = "a widget that draws itself needs an accessible object of its own"
_QT = "Qt must be built with accessibility and D-Bus; a Qt Quick item needs Accessible.role"
_WEBKIT = "the page must have loaded; in a container, its process may be unable to start"
_TREE_HINTS = {
    "chromium": f"desklane adds --force-renderer-accessibility to the command; {_PASS_ON}",
    "electron": f"desklane adds --force-renderer-accessibility to the command; {_PASS_ON}. "
    "Or call app.setAccessibilitySupportEnabled(true) in the app",
    "firefox": "accessibility.force_disabled must not be 1 in the profile",
    "flutter": "call SemanticsBinding.instance.ensureSemantics() in the app",
    "gtk2": "GTK 2 needs the modules gail and atk-bridge, which desklane puts in GTK_MODULES: "
    + install_command("libgail-common", "libatk-adaptor"),
    "gtk3": f"NO_AT_BRIDGE must not be set; {_GTK}",
    "gtk4": f"GTK_A11Y must not be none; {_GTK}",
    "java": f"Swing and AWT need the ATK wrapper: {install_command('libatk-wrapper-java-jni')}. "
    "JavaFX has no tree on Linux",
    "qt": _QT,
    "qt5": _QT,
    "qt6": _QT,
    "qtwebengine": f"{_WEBKIT}. {_QT}",
    "tauri": _WEBKIT,
    "tk": "Tk 8 has no tree on Linux",
    "webkitgtk": _WEBKIT,
}
_QT_TOOLKITS = ("qt", "qt5", "qt6", "qtwebengine")
_GTK2_MODULES = ("gail", "atk-bridge")
_ATK_JAR = Path("/usr/share/java/java-atk-wrapper.jar")
_ATK_WRAPPER = "-Djavax.accessibility.assistive_technologies=org.GNOME.Accessibility.AtkWrapper"
_BROWSER = re.compile(r"(google-)?(chrome|chromium)(-\w+)?")
_PROFILE_FLAG, _STORE_FLAG = "--user-data-dir", "--password-store"
_PROFILE_FOLDER = "profile"
# Where each browser has its profile on Linux, under ~/.config.
_USUAL_PROFILES = (
    *("chromium", "google-chrome", "google-chrome-beta", "google-chrome-unstable"),
    *("google-chrome-for-testing", "microsoft-edge", "BraveSoftware/Brave-Browser", "vivaldi"),
)


def tree_hint(toolkit: str) -> str:
    """Return what to try when an app shows a window, but its tree has nothing in it."""
    unknown = f"the app must speak AT-SPI; set its toolkit, if it is one of {', '.join(KNOWN)}"
    return _TREE_HINTS.get(known_toolkit(toolkit) or "", misspelling_note(toolkit) or unknown)


def misspelling_note(toolkit: str) -> str:
    """Return a warning about a name that is close to a known toolkit's, and else nothing."""
    if not (likely := likely_toolkit(toolkit)):
        return ""
    return f'toolkit = "{toolkit}" is only a label, and sets nothing up; did you mean "{likely}"?'


def toolkit_named_by(program: str) -> str | None:
    """Return the toolkit that a program's name gives away, if any."""
    name = PurePosixPath(program).name
    if _BROWSER.fullmatch(name):
        return "chromium"
    if name in ("firefox", "firefox-esr"):
        return "firefox"
    return name if name in ("electron", "java") else None


def arguments_for(app: AppConfig, appearance: DesktopConfig) -> list[str]:
    """Return the arguments of the app's command, with the flags that its toolkit needs."""
    program, *own = app.command
    if not app.shows_pages:
        return own
    given = {word.partition("=")[0] for word in own}
    flags = [
        flag for flag in _chromium_flags(app, appearance) if flag.partition("=")[0] not in given
    ]
    if "--" in own and toolkit_named_by(program):
        # To Chromium itself, all after the dashes is a URL.
        return [*own[: own.index("--")], *flags, *own[own.index("--") :]]
    # These two would take the flags for their own.
    if PurePosixPath(program).name in ("npm", "cargo") and "--" not in own:
        own.append("--")
    return [*own, *flags]


def _chromium_flags(app: AppConfig, appearance: DesktopConfig) -> list[str]:
    store = "gnome-libsecret" if app.keyring else "basic"
    flags = ["--force-renderer-accessibility", f"{_STORE_FLAG}={store}"]
    # This brings the uncaught errors of its pages into its output.
    flags.append("--enable-logging=stderr")
    if app.known_toolkit == "chromium":
        flags += ["--no-first-run", "--no-default-browser-check"]
        flags += ["--disable-background-networking", "--disable-component-update"]
        # Without it, a bar that warns of other flags moves the page down.
        flags.append("--test-type")
    if not can_sandbox():
        flags.append("--no-sandbox")
    if appearance.theme == "dark":
        flags.append("--force-dark-mode")
    if appearance.server == "wayland" and sys.platform == "linux":
        flags += ["--ozone-platform=wayland", "--enable-wayland-ime"]
        flags.append("--wayland-text-input-version=3")
    elif appearance.scale != 1:
        flags.append(f"--force-device-scale-factor={appearance.scale}")
    if found := re.match(r"([a-z]+)[_-]([A-Z]+)", appearance.locale):
        tag = "-".join(found.groups())
        flags += [f"--lang={tag}", f"--accept-lang={tag}"]
    return flags


def variables_for(app: AppConfig, env: Mapping[str, str]) -> dict[str, str]:
    """Return what the toolkit needs on top of `env`, which holds the app's own variables."""
    options = env.get("JAVA_TOOL_OPTIONS", "")
    # Java won't start if it is told of a wrapper that isn't there.
    if app.known_toolkit == "java" and _ATK_JAR.exists() and "assistive_tech" not in options:
        options = f"{options} -Xbootclasspath/a:{_ATK_JAR} {_ATK_WRAPPER}"
        return {"JAVA_TOOL_OPTIONS": options.strip()}
    if app.known_toolkit == "gtk2" and app.tree:
        modules = [*env.get("GTK_MODULES", "").split(":"), *_GTK2_MODULES]
        return {"GTK_MODULES": ":".join(dict.fromkeys(filter(None, modules)))}
    return _page_tree_variables(app, env) | _sandbox_variables(app)


def _page_tree_variables(app: AppConfig, env: Mapping[str, str]) -> dict[str, str]:
    """Return what puts Qt WebEngine's pages in the tree."""
    if app.known_toolkit != "qtwebengine":
        return {}
    switch, flags = "QTWEBENGINE_ENABLE_LINUX_ACCESSIBILITY", "QTWEBENGINE_CHROMIUM_FLAGS"
    return {
        switch: env.get(switch, "1"),
        flags: f"{env.get(flags, '')} --force-renderer-accessibility".strip(),
    }


def _sandbox_variables(app: AppConfig) -> dict[str, str]:
    # A variable also gets through a wrapper that drops its arguments.
    if app.known_toolkit == "electron" and not can_sandbox():
        switch = "ELECTRON_DISABLE_SANDBOX"
    elif app.known_toolkit in _QT_TOOLKITS and not can_sandbox():
        switch = "QTWEBENGINE_DISABLE_SANDBOX"
    elif app.known_toolkit in ("tauri", "webkitgtk") and not _has_user_namespaces():
        switch = "WEBKIT_DISABLE_SANDBOX_THIS_IS_DANGEROUS"
    else:
        return {}
    return {switch: app.env.get(switch, "1")}


def can_sandbox() -> bool:
    """Return whether Chromium's sandbox will start."""
    if sys.platform != "linux":
        return True
    return os.geteuid() != 0 and _has_user_namespaces()


@functools.cache
def _has_user_namespaces() -> bool:
    # Tried and not looked up: a sysctl, AppArmor and a container's seccomp may each bar them.
    try:
        command = ["unshare", "--user", "--map-root-user", "true"]
        return subprocess.run(command, capture_output=True, timeout=10).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return True


def with_own_profile(app: AppConfig, arguments: list[str], home: Path, command: str) -> list[str]:
    """Return the arguments with the profile's flag. `command` is the text of the app's scripts."""
    if not app.shows_pages or any(word.startswith(_PROFILE_FLAG) for word in arguments):
        return arguments
    own = [f"{_PROFILE_FLAG}={home / _PROFILE_FOLDER}"]
    if sys.platform != "linux":
        own.append("--use-mock-keychain")
    elif app.known_toolkit == "electron" or _PROFILE_FLAG in command or _chooses_profile(app):
        # Electron has no such rule, and our flag would overrule the folder that the user chose.
        return arguments
    # Among the flags that we added, which are where the browser gets them.
    ours = (index for index, word in enumerate(arguments) if word.startswith(_STORE_FLAG))
    index = next(ours, _end_of_flags(arguments))
    return [*arguments[:index], *own, *arguments[index:]]


def _chooses_profile(app: AppConfig) -> bool:
    moving = ("CHROME_USER_DATA_DIR", "CHROME_CONFIG_HOME", "XDG_CONFIG_HOME", "HOME")
    return any(name in app.env for name in moving)


def _end_of_flags(arguments: list[str]) -> int:
    flags = [index for index, word in enumerate(arguments) if word.startswith("--") and word[2:]]
    return flags[-1] + 1 if flags else 0


def prepare_profile(app: AppConfig, home: Path, *, is_debugged: bool) -> dict[str, str]:
    """Make a Linux browser's profile folder, and return the variable that leads to it.

    The variable also gets through a wrapper that drops its arguments, and any flag overrules it.
    """
    is_browser = app.known_toolkit == "chromium" or (
        is_debugged and app.known_toolkit != "electron"
    )
    if sys.platform != "linux" or not is_browser or _chooses_profile(app):
        return {}
    profile = home / _PROFILE_FOLDER
    usual = [home / ".config" / name for name in _USUAL_PROFILES]
    # The cell may have brought a profile in its `home`.
    if not profile.exists() and (brought := next(filter(Path.is_dir, usual), None)):
        brought.rename(profile)
    profile.mkdir(exist_ok=True)
    # Chrome compares the two paths as text, so a link at the usual place does no harm.
    for link in usual:
        if not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(profile)
    return {"CHROME_USER_DATA_DIR": str(profile)}
