"""Firefox's profile, without which it greets a new user and calls its maker's services."""

import json
import re
from pathlib import Path

from desklane.config.model import AppConfig, DesktopConfig

_PROFILE_FLAG = re.compile(r"(?<!\S)--?(profile|P)(?![\w-])")
_PREFERENCES: dict[str, object] = {
    # What a first start opens beside or over the page.
    "browser.aboutwelcome.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.shell.checkDefaultBrowser": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "browser.startup.page": 0,
    "browser.translations.automaticallyPopup": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "termsofuse.bypassNotification": True,
    # Updates, reports and other traffic in the background.
    "app.normandy.enabled": False,
    "app.update.auto": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.search.suggest.enabled": False,
    "browser.search.update": False,
    "browser.topsites.contile.enabled": False,
    "browser.urlbar.speculativeConnect.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    # A screen that moves by itself is never still.
    "general.smoothScroll": False,
    "ui.caretBlinkTime": 0,
}


def prepare(app: AppConfig, appearance: DesktopConfig, home: Path, command: str) -> dict[str, str]:
    """Make the profile and return Firefox's variables. `command` is the text of the app's scripts.

    Variables also get through a wrapper that drops its arguments.
    """
    variables = {"GNOME_ACCESSIBILITY": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}
    if _PROFILE_FLAG.search(command) or {"HOME", "XRE_PROFILE_PATH"} & app.env.keys():
        return variables
    preferences = _PREFERENCES | {"ui.systemUsesDarkTheme": int(appearance.theme == "dark")}
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    (profile := home / "profile").mkdir(exist_ok=True)
    # Those that the cell has brought in its `home` come last, and so win.
    (path := profile / "user.js").touch()
    ours = "".join(lines).encode()
    path.write_bytes(ours + path.read_bytes().removeprefix(ours))
    # Without the second, a release ignores the address for its remote settings.
    return variables | {"XRE_PROFILE_PATH": str(profile), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
