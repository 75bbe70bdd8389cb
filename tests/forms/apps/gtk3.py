"""The order form on GTK 3."""

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import Gtk  # noqa: E402

window = Gtk.Window(title="Order form", default_width=560, default_height=440)
status = Gtk.Label(label="Ready")


def item(label, action):
    entry = Gtk.MenuItem(label=label)
    entry.connect("activate", lambda _: action())
    return entry


def menu(label, *items):
    entry = Gtk.MenuItem(label=label, submenu=Gtk.Menu())
    for one in items:
        entry.get_submenu().append(one)
    return entry


def ask():
    dialog = Gtk.Dialog(title="Delete order?", transient_for=window, modal=True)
    dialog.add_buttons("Keep", Gtk.ResponseType.NO, "Discard", Gtk.ResponseType.YES)
    status.set_text("Discarded" if dialog.run() == Gtk.ResponseType.YES else "Kept")
    dialog.destroy()


def combobox(options, box):
    for option in options:
        box.append_text(option)
    box.set_active(0)
    return box


def view(titles, rows):
    store = Gtk.ListStore(*[str] * len(titles))
    for row in rows:
        store.append(row)
    table = Gtk.TreeView(model=store)
    for index, title in enumerate(titles):
        table.append_column(Gtk.TreeViewColumn(title, Gtk.CellRendererText(), text=index))
    table.connect("cursor-changed", lambda _: status.set_text(f"Row {table.get_cursor()[0]}"))
    table.get_accessible().set_name("Stock")
    return table


def save(_):
    chosen = [box.get_active_text() for box in (size, country, city)]
    status.set_text("/".join([name.get_text(), "gift" if gift.get_active() else "plain", *chosen]))


wrap = Gtk.CheckMenuItem(label="Word wrap")
wrap.connect("toggled", lambda _: status.set_text("Wrapped" if wrap.get_active() else "Unwrapped"))
export = menu("Export", item("As CSV", lambda: status.set_text("Exported")))
bar = Gtk.MenuBar()
bar.append(menu("File", item("New", lambda: status.set_text("Begun")), export, item("Delete", ask)))
bar.append(menu("View", wrap))

name, gift, button = Gtk.Entry(), Gtk.CheckButton(label="Gift"), Gtk.Button(label="Save")
size = combobox(["Small", "Medium", "Large"], Gtk.ComboBoxText())
country = combobox([f"Country {n}" for n in range(120)], Gtk.ComboBoxText())
city = combobox(["Oslo", "Paris", "Rome"], Gtk.ComboBoxText.new_with_entry())
button.connect("clicked", save)
details = Gtk.Grid()
for line, pair in enumerate({"Name": name, "Size": size, "Country": country, "City": city}.items()):
    details.attach(Gtk.Label(label=pair[0], mnemonic_widget=pair[1]), 0, line, 1, 1)
    details.attach(pair[1], 1, line, 1, 1)
details.attach(gift, 0, 4, 1, 1)
details.attach(button, 1, 4, 1, 1)

fruit = Gtk.ListBox()
fruit.get_accessible().set_name("Fruit")
for label in ("Apple", "Banana", "Cherry"):
    fruit.add(Gtk.Label(label=label))
fruit.connect("row-activated", lambda _, row: status.set_text(f"Picked {row.get_index()}"))
items = Gtk.Box(homogeneous=True)
items.add(fruit)
items.add(view(["Part", "Count"], [["Bolt", "4"], ["Nut", "7"]]))

tabs = Gtk.Notebook(vexpand=True)
tabs.append_page(details, Gtk.Label(label="Details"))
tabs.append_page(items, Gtk.Label(label="Items"))
column = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
for part in (bar, tabs, status):
    column.add(part)
window.add(column)
window.show_all()
Gtk.main()
