"""One window on GTK 3 or 4, which logs what it gets. The arguments after the version vary it."""

import os
import sys
from pathlib import Path

import gi

gi.require_versions({"Gdk": sys.argv[1], "Gtk": sys.argv[1]})
from gi.repository import Gdk, Gio, GLib, Gtk  # noqa: E402

IS_3, FLAGS = sys.argv[1] == "3.0", sys.argv[2:]
loop = GLib.MainLoop()


def log(line):
    with (Path.home() / "log").open("a") as file:
        print(line, file=file)


def add(parent, widget):
    (parent.add if IS_3 else parent.append)(widget)
    return widget


def button(name, action=lambda: None, parent=None):
    widget = add(parent or box, Gtk.Button(label=name))
    widget.connect("clicked", lambda _: action())
    return widget


def notify(replaced, summary):
    name, path = "org.freedesktop.Notifications", "/org/freedesktop/Notifications"
    actions = ["default", "", "open", "Open"]
    note = GLib.Variant("(susssasa{sv}i)", ("app", replaced, "", summary, "<b>", actions, {}, -1))
    bus = Gio.bus_get_sync(Gio.BusType.SESSION)
    return bus.call_sync(name, path, name, "Notify", note, None, 0, 3000, None)[0]


def on_close(*_):
    log("asked to close")
    if "--stubborn" not in FLAGS:
        loop.quit()
    return True


def on_key(keyval, is_down):
    name = Gdk.keyval_name(keyval)
    (held.add if is_down else held.discard)(name)
    if "--keys" in FLAGS:
        log(f"{name} {'down' if is_down else 'up'}")


def poll_keys():
    if "Right" in held:
        log("polled")
    return True


held = set()
window = Gtk.Window(title="Main", default_width=1000 if "--wide" in FLAGS else 360)
window.set_resizable("--fixed" not in FLAGS)
box = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
(window.add if IS_3 else window.set_child)(box)
note = Path(os.environ.get("NOTE", ""))
add(box, Gtk.Label(label=note.read_text().strip() if note.is_file() else "no note"))
add(box, Gtk.Label(label=" ".join(["flags:", *FLAGS])))
search = add(box, Gtk.Entry(placeholder_text="Search"))
add(box, Gtk.Entry(text="fixed", editable=False))
rows = add(box, Gtk.ListBox(selection_mode=Gtk.SelectionMode.MULTIPLE))
rows.set_activate_on_single_click(False)
for tree in ("ash", "birch", "cedar"):
    row = add(rows, Gtk.Box())
    add(row, Gtk.Label(label=tree, width_chars=20))
    if tree != "birch":
        button("Fell", lambda tree=tree: log(f"felled {tree}"), row)
add(box, Gtk.CheckButton(label="Gift", active=True))
add(box, Gtk.CheckButton(label="Rush"))
add(box, Gtk.ToggleButton(label="Bold", active=True))
line = add(box, Gtk.Box(homogeneous=True))
button("Export", lambda: notify(notify(0, "Exporting"), "Exported"), line)
button("Fail", lambda: os._exit(3), line)
button("Abort", os.abort, line).set_tooltip_text("Ends badly")
last = button("Last", lambda: log("last"), line)
if "--wide" in FLAGS:
    line.set_size_request(1400, -1)
if IS_3:
    last.get_accessible().set_accessible_id("last-button")
    window.connect("delete-event", on_close)
    window.connect("key-press-event", lambda _, event: on_key(event.keyval, True))
    window.connect("key-release-event", lambda _, event: on_key(event.keyval, False))
    if "--settings" in FLAGS:
        settings = Gio.Settings.new("org.gtk.Settings.FileChooser")
        hidden = add(box, Gtk.CheckButton(label="Hidden files"))
        settings.bind("show-hidden", hidden, "active", Gio.SettingsBindFlags.DEFAULT)
    window.show_all()
else:
    window.connect("close-request", on_close)
    window.present()
GLib.timeout_add(16, poll_keys) if "--game" in FLAGS else None
log("started")
loop.run()
