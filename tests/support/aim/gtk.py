"""Buttons under overlays, and a menu, in the version of GTK that the argument names."""

import sys
from pathlib import Path

import gi

gi.require_version("Gtk", sys.argv[1])
from gi.repository import GLib, Gtk  # noqa: E402

IS_GTK4 = sys.argv[1] == "4.0"
window, box = Gtk.Window(), Gtk.Box(orientation=Gtk.Orientation.VERTICAL)


def note(line):
    with (Path.home() / "log").open("a") as log:
        print(line, file=log)


def put(parent, child):
    (getattr(parent, "set_child", None) or getattr(parent, "append", None) or parent.add)(child)
    return child


def button(name):
    widget = Gtk.Button(label=name)
    widget.connect("clicked", lambda _: note(name))
    return widget


def covered(name, cover):
    overlay = put(box, Gtk.Overlay())
    put(overlay, button(name))
    overlay.add_overlay(cover)
    return overlay


note("started")
covered("Under a button", button("Cover"))
covered("Under a label", Gtk.Label(label="Busy"))
overlay = covered("Under glass", glass := Gtk.Label(label="Glass"))
glass.set_can_target(False) if IS_GTK4 else overlay.set_overlay_pass_through(glass, True)
put(box, Gtk.Entry())
put(window, box)
window.set_default_size(600, 300)
window.present() if IS_GTK4 else window.show_all()
GLib.MainLoop().run()
