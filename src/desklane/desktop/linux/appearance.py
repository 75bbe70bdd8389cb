"""The variables and files that give an app its desktop's locale, theme and scale."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from desklane.config.model import DesktopConfig
from desklane.errors import NotReadyError
from desklane.system.distributions import install_command
from desklane.text import one_line, suggest

_SOURCES = Path("/usr/share/i18n/locales")
# An animation or a blinking caret keeps the screen from being still, and proves nothing.
_GTK_SETTINGS = """\
[Settings]
gtk-enable-animations=false
gtk-cursor-blink=false
"""
_DARK = {
    "GTK_THEME": "Adwaita:dark",
    "ADW_DEBUG_COLOR_SCHEME": "prefer-dark",
    "QT_QPA_PLATFORMTHEME": "gtk3",
}


def variables_for(appearance: DesktopConfig, folder: Path) -> dict[str, str]:
    """Return the variables for a locale and a theme, and put the files they name in `folder`."""
    for toolkit in ("gtk-3.0", "gtk-4.0"):
        (folder / "xdg" / toolkit).mkdir(parents=True)
        (folder / "xdg" / toolkit / "settings.ini").write_text(_GTK_SETTINGS)
    # GTK reads the folders from the first to the last, and others the other way round.
    variables = {"XDG_CONFIG_DIRS": f"{folder}/xdg:/etc/xdg", **_locale(appearance.locale, folder)}
    if appearance.theme == "dark":
        variables |= _DARK
    return variables


def _locale(written: str, folder: Path) -> dict[str, str]:
    base, modifier = re.findall(r"([^.@]+)[^@]*(.*)", written.replace("-", "_", 1))[0]
    if base in ("C", "POSIX"):
        return {"LANG": "C.UTF-8"}
    name = f"{base}.UTF-8{modifier}"
    if f"{base}.utf8{modifier}" in _run("locale", "--all-locales").stdout.split():
        return {"LANG": name}
    # Built for this desktop alone, which needs no root.
    if not (shutil.which("localedef") and (_SOURCES / "i18n").exists()):
        fix = install_command("locales")
        raise NotReadyError(f'the locale "{written}" is not installed', fix=fix)
    if not (_SOURCES / f"{base}{modifier}").exists():
        hint = suggest(base, sorted(path.name for path in _SOURCES.glob("*_??")))
        raise NotReadyError(f'there is no locale "{written}"; {hint}')
    (locales := folder / "locales").mkdir()
    built = _run("localedef", f"--inputfile={base}{modifier}", "-fUTF-8", str(locales / name))
    if built.returncode > 1:  # 1 is for warnings.
        raise NotReadyError(f'the locale "{written}" can\'t be built: {one_line(built.stderr)}')
    return {"LANG": name, "LOCPATH": str(locales)}


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    env = os.environ | {"LC_ALL": "C"}
    return subprocess.run(command, capture_output=True, text=True, errors="replace", env=env)
