"""Makes screens of our native fixtures and of Debian's apps, as they are and with faults."""

import functools
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from screens import BAD, GOOD, choices_for, save_screen, split_of

from desklane.config.model import AppConfig, DesktopConfig, Project
from desklane.desktop import start_desktop
from desklane.desktop.protocol import Desktop
from desklane.driver.capturing import relative_tree
from desklane.driver.readiness import wait_until_ready
from desklane.driver.running_app import RunningApp
from desklane.driver.waiting import attempts
from desklane.evidence.turn import png_bytes
from desklane.records.tree import Rect
from desklane.records.vision import Sidecar
from desklane.system.filesystem import scratch_folder

FIXTURES = Path(__file__).parents[1] / "lanes/apps"
NOTES = "Shopping for the weekend\n\nTwo loaves of rye bread\nA jar of plum jam\nCoffee beans\n"
LOG = "".join(
    f"2025-03-01 10:04:{second:02} {event}\n"
    for second, event in enumerate(["INFO started", "ERROR failed to bind: 500", "INFO retry"] * 4)
)
APPS = {
    "gtk3": [f"{FIXTURES}/build/gtk3"],
    "gtk4": [f"{FIXTURES}/build/gtk4"],
    "qt6": [f"{FIXTURES}/build/qt6"],
    "galculator": ["galculator"],
    "gnome-calculator": ["gnome-calculator"],
    "mousepad": ["mousepad", "--disable-server", "notes.txt"],
    "mousepad-log": ["mousepad", "--disable-server", "server.log"],
    "featherpad": ["featherpad", "--standalone", "notes.txt"],
    "gnome-text-editor": ["gnome-text-editor", "--standalone", "notes.txt"],
    "gnome-clocks": ["gnome-clocks"],
    "speedcrunch": ["speedcrunch"],
    "baobab": ["baobab", "/usr/share/fonts"],
    "xarchiver": ["xarchiver"],
    "widget-factory": ["gtk3-widget-factory"],
}
QT = ("qt6", "featherpad")
# Each shows its own error dialog.
FAILING = {
    "mousepad": ["mousepad", "--disable-server", "/usr/share"],
    "baobab": ["baobab", "/no/such/folder"],
    "xarchiver": ["xarchiver", "missing.zip"],
}
FAULTY = {
    "unreadable": ("gtk3", "gtk4", "qt6", "galculator", "mousepad", "baobab", "widget-factory"),
    "tofu": ("gtk3", "gtk4", "qt6", "galculator", "mousepad", "gnome-clocks"),
    "overlap": ("gtk3", "gtk4", "widget-factory"),
    "blank": ("gtk3", "gnome-calculator"),
}


class Plan(NamedTuple):
    """One screen to make: its label, its kind of fault, its app and its theme."""

    label: str
    kind: str
    app: str
    theme: str


def make_native_screens(top: Path, edition: str, splits: list[str]) -> None:
    """Start each app on a private desktop, and save the screens that fall in `splits`."""
    subprocess.run(
        ["make", "--quiet", "build/gtk3", "build/gtk4", "build/qt6"], cwd=FIXTURES, check=True
    )
    plans = [Plan(GOOD, "real-app", app, theme) for app in APPS for theme in ("light", "dark")]
    for kind, apps in (FAULTY | {"error-dialog": tuple(FAILING)}).items():
        themes = (choices_for(kind + app + edition).choice(("light", "dark")) for app in apps)
        plans += [Plan(BAD, kind, app, theme) for app, theme in zip(apps, themes, strict=True)]
    for theme in ("light", "dark"):
        with scratch_folder() as scratch:
            desktop = start_desktop(DesktopConfig(size="1440x900", theme=theme), scratch / "log")
            try:
                for plan in (plan for plan in plans if plan.theme == theme):
                    name = f"{plan.label}.{plan.kind}.{plan.app}-{theme}{edition}"
                    if split_of(name) in splits:
                        save_screen(
                            top, name, *_take_screenshot(plan, name, desktop, scratch / name)
                        )
            finally:
                desktop.close()


def _take_screenshot(
    plan: Plan, name: str, desktop: Desktop, folder: Path
) -> tuple[bytes, Sidecar]:
    config, has_tree = _prepare(plan, name, folder), choices_for(name).random() < 0.6
    project = Project(
        config_file=folder / "desklane.toml",
        name="evaluation",
        desktop=desktop.appearance,
        apps={plan.app: config},
        lanes={},
        refusal_codes=[],
    )
    app = RunningApp(project, plan.app, desktop, folder / "app.log")
    try:
        wait_until_ready(app)
        earlier = None
        # No signal says that an app has finished filling its window.
        for _ in attempts(10_000):
            time.sleep(0.7)
            windows, screen = app.windows(), Rect(0, 0, *desktop.size)
            area = functools.reduce(Rect.union, (w.bounds for w in windows)).intersect(screen)
            if (image := desktop.picture(windows, area)) and image == earlier:
                break
            earlier = image
        tree = relative_tree(app.tree(), area) if has_tree else None
    finally:
        app.stop()
    return png_bytes(image), Sidecar(expectation="The app's main window", tree=tree)


def _prepare(plan: Plan, name: str, folder: Path) -> AppConfig:
    pick = choices_for(name)
    command = (FAILING if plan.kind == "error-dialog" else APPS)[plan.app]
    font = pick.choice(("DejaVu Sans", "Inter", "Lato", "Nimbus Sans"))
    ink = pick.choice(("#222", "#3c3c3c") if plan.theme == "dark" else ("#e4e4e4", "#fff"))
    rules = f'* {{ font-family: "{font}"; }}' + {
        "unreadable": f"* {{ color: {ink}; text-shadow: none; }}",
        "overlap": "* { letter-spacing: -4px; }",
        "blank": "window > * { opacity: 0; }",
    }.get(plan.kind, "")
    for toolkit in ("gtk-3.0", "gtk-4.0"):
        (folder / toolkit).mkdir(parents=True)
        (folder / toolkit / "gtk.css").write_text(rules)
    (folder / "notes.txt").write_text(NOTES)
    (folder / "server.log").write_text(LOG)
    env = {"XDG_CONFIG_HOME": str(folder)}
    if plan.app in QT and plan.kind == "unreadable":
        (folder / "app.qss").write_text(rules)
        command = [*command, "-stylesheet", "app.qss"]
    if plan.kind == "tofu":
        # The one font that it has holds no Latin letter.
        fonts = f"<dir>/usr/share/fonts/truetype/droid</dir><cachedir>{folder}</cachedir>"
        (folder / "fonts.conf").write_text(f"<fontconfig>{fonts}</fontconfig>")
        env["FONTCONFIG_FILE"] = str(folder / "fonts.conf")
    return AppConfig(command=command, env=env, timeout=60)
