"""An app that has only an icon, which it draws in the tray itself."""

from pathlib import Path

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import Gtk  # noqa: E402


def log(line):
    with (Path.home() / "log").open("a") as file:
        print(line, file=file)


icon = Gtk.StatusIcon(icon_name="edit-copy", title="Sync")
menu = Gtk.Menu()
for name, action in (("Pause", lambda _: log("paused")), ("Quit", Gtk.main_quit)):
    menu.append(item := Gtk.MenuItem(label=name))
    item.connect("activate", action)
menu.show_all()
icon.connect("activate", lambda _: log("activated"))
icon.connect("popup-menu", lambda _, *when: menu.popup(None, None, None, None, *when))
Gtk.main()
