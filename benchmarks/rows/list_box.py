"""A GtkListBox. The arguments are GTK's version, and a file with the label of each row."""

import sys
from pathlib import Path

import gi

version, labels = sys.argv[1], Path(sys.argv[2]).read_text().splitlines()
gi.require_version("Gtk", version)
from gi.repository import GLib, Gtk  # noqa: E402

if version == "4.0":
    Gtk.init()
rows, status = Gtk.ListBox(), Gtk.Label(label="Nothing is chosen")
for label in labels:
    rows.insert(Gtk.Label(label=label), -1)
results = [label.replace("Row", "Chose") for label in labels]
rows.connect("row-activated", lambda _, row: status.set_label(results[row.get_index()]))
page = Gtk.Grid()
page.attach(status, 0, 0, 1, 1)
page.attach(Gtk.ScrolledWindow(child=rows, hexpand=True, vexpand=True), 0, 1, 1, 1)
window = Gtk.Window(title="Rows", child=page, default_width=500, default_height=500)
window.present() if version == "4.0" else window.show_all()
GLib.MainLoop().run()
