"""The order form on GTK 4, which has no editable combobox that isn't deprecated."""

import gi

gi.require_version("Gtk", "4.0")
from gi.repository import Gio, GLib, Gtk  # noqa: E402


def menu(**entries):
    model = Gio.Menu()
    for label, entry in entries.items():
        add = model.append if isinstance(entry, str) else model.append_submenu
        add(label.replace("_", " "), entry)
    return model


def column_of(title, texts):
    def show(_, cell):
        cell.set_child(Gtk.Label(label=texts[cell.get_position()]))

    factory = Gtk.SignalListItemFactory()
    factory.connect("bind", show)
    return Gtk.ColumnViewColumn(title=title, factory=factory)


def build(app):
    window = Gtk.ApplicationWindow(application=app, title="Order form")
    window.set_default_size(560, 440)
    status = Gtk.Label(label="Ready")

    def answer(dialog, response):
        status.set_text("Discarded" if response == Gtk.ResponseType.YES else "Kept")
        dialog.destroy()

    def ask():
        dialog = Gtk.Dialog(title="Delete order?", transient_for=window, modal=True)
        dialog.add_buttons("Keep", Gtk.ResponseType.NO, "Discard", Gtk.ResponseType.YES)
        dialog.connect("response", answer)
        dialog.present()

    def save(_):
        chosen = [box.get_selected_item().get_string() for box in (size, country)]
        wrapping = "gift" if gift.get_active() else "plain"
        status.set_text("/".join([name.get_text(), wrapping, *chosen, "Oslo"]))

    handlers = {
        "new": lambda: status.set_text("Begun"),
        "export": lambda: status.set_text("Exported"),
        "delete": ask,
    }
    for key in handlers:
        action = Gio.SimpleAction(name=key)
        action.connect("activate", lambda action, _: handlers[action.get_name()]())
        window.add_action(action)
    wrap = Gio.SimpleAction.new_stateful("wrap", None, GLib.Variant("b", False))
    wrap.connect(
        "notify::state", lambda *_: status.set_text("Wrapped" if wrap.get_state() else "Unwrapped")
    )
    window.add_action(wrap)
    file = menu(New="win.new", Export=menu(As_CSV="win.export"), Delete="win.delete")
    bar = Gtk.PopoverMenuBar(menu_model=menu(File=file, View=menu(Word_wrap="win.wrap")))

    name, gift, button = Gtk.Entry(), Gtk.CheckButton(label="Gift"), Gtk.Button(label="Save")
    size = Gtk.DropDown.new_from_strings(["Small", "Medium", "Large"])
    country = Gtk.DropDown.new_from_strings([f"Country {n}" for n in range(120)])
    button.connect("clicked", save)
    details = Gtk.Grid()
    for line, (label, widget) in enumerate(
        {"Name": name, "Size": size, "Country": country}.items()
    ):
        details.attach(Gtk.Label(label=label, mnemonic_widget=widget), 0, line, 1, 1)
        details.attach(widget, 1, line, 1, 1)
    details.attach(gift, 0, 4, 1, 1)
    details.attach(button, 1, 4, 1, 1)

    fruit = Gtk.ListBox()
    fruit.update_property([Gtk.AccessibleProperty.LABEL], ["Fruit"])
    for label in ("Apple", "Banana", "Cherry"):
        fruit.append(Gtk.Label(label=label))
    fruit.connect("row-activated", lambda _, row: status.set_text(f"Picked {row.get_index()}"))
    rows = Gtk.SingleSelection(model=Gtk.StringList.new(["Bolt", "Nut"]))
    rows.connect("notify::selected", lambda *_: status.set_text(f"Row {rows.get_selected()}"))
    stock = Gtk.ColumnView(model=rows)
    stock.update_property([Gtk.AccessibleProperty.LABEL], ["Stock"])
    stock.append_column(column_of("Part", ["Bolt", "Nut"]))
    stock.append_column(column_of("Count", ["4", "7"]))
    items = Gtk.Box(homogeneous=True)
    items.append(fruit)
    items.append(stock)

    tabs = Gtk.Notebook(vexpand=True)
    tabs.append_page(details, Gtk.Label(label="Details"))
    tabs.append_page(items, Gtk.Label(label="Items"))
    column = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
    for part in (bar, tabs, status):
        column.append(part)
    window.set_child(column)
    window.present()


application = Gtk.Application()
application.connect("activate", build)
application.run()
