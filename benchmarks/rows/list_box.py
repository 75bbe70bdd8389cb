"""A GtkListBox. The arguments are GTK's version and the number of rows."""

import sys

import gi

version, count = sys.argv[1], int(sys.argv[2])
gi.require_version("Gtk", version)
from gi.repository import GLib, Gtk  # noqa: E402

if version == "4.0":
    Gtk.init()
rows, status = Gtk.ListBox(), Gtk.Label(label="Nothing is chosen")
for number in range(count):
    rows.insert(Gtk.Label(label=f"Row {number}"), -1)
rows.connect("row-activated", lambda _, row: status.set_label(f"Chose {row.get_index()}"))
page = Gtk.Grid()
page.attach(status, 0, 0, 1, 1)
page.attach(Gtk.ScrolledWindow(child=rows, hexpand=True, vexpand=True), 0, 1, 1, 1)
window = Gtk.Window(title="Rows", child=page, default_width=500, default_height=500)
window.present() if version == "4.0" else window.show_all()
GLib.MainLoop().run()
