"""Lists of every kind, for GTK 3 or 4. What is chosen is added to the file `chosen` in HOME."""

import os
import sys
from pathlib import Path

import gi

IS_GTK4 = sys.argv[1] == "4.0"
gi.require_version("Gtk", sys.argv[1])
from gi.repository import GLib, Gtk  # noqa: E402


def tell(choice):
    with Path("~/chosen").expanduser().open("a") as file:
        print(choice, file=file)


def add(parent, child):
    if not IS_GTK4:
        parent.add(child)
    elif hasattr(parent, "append"):
        parent.append(child)
    else:
        parent.set_child(child)
    return child


def scrolled(child):
    add(area := Gtk.ScrolledWindow(height_request=100), child)
    return area


def button(label, action):
    widget = add(buttons, Gtk.Button(label=label))
    widget.connect("clicked", lambda _: action())
    return widget


def list_box(name, count):
    rows = Gtk.ListBox()
    for number in range(count):
        add(rows, Gtk.Label(label=f"{name} {number}"))
    rows.connect("row-activated", lambda _, row: tell(f"{name} {row.get_index()}"))
    return rows


def tree_view(name, count):
    store = Gtk.ListStore(str)
    for number in range(count):
        store.append([f"{name} {number}"])
    view = Gtk.TreeView(model=store, activate_on_single_click=True)
    view.append_column(Gtk.TreeViewColumn("Name", Gtk.CellRendererText(), text=0))
    view.connect("row-activated", lambda _, path, __: tell(store[path][0]))
    button("Clear", store.clear)
    return view


def list_view(name, count):
    factory = Gtk.SignalListItemFactory()
    factory.connect("setup", lambda _, item: item.set_child(Gtk.Label()))
    factory.connect("bind", lambda _, item: item.get_child().set_text(item.get_item().get_string()))
    names = Gtk.StringList.new([f"{name} {number}" for number in range(count)])
    view = Gtk.ListView(model=Gtk.NoSelection(model=names), factory=factory)
    view.set_single_click_activate(True)
    view.connect("activate", lambda _, number: tell(f"{name} {number}"))
    return view


def form():
    """Below a tall gap: a notebook with a hidden page, and a list inside the form's own area."""
    box = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
    add(box, Gtk.Box(height_request=300))
    notebook = add(box, Gtk.Notebook())
    for name in ("Front", "Back"):
        notebook.append_page(Gtk.Label(label=f"{name} page"), Gtk.Label(label=name[0]))
    add(box, scrolled(list_box("Inner", 12)))
    return box


def ask():
    dialog = Gtk.Dialog(title="Question", transient_for=window)
    dialog.add_button("Dismiss", 1)
    dialog.connect("response", lambda *_: dialog.destroy())
    dialog.present()


if IS_GTK4:
    Gtk.init()
window = Gtk.Window(title="Lists", default_width=500)
page = add(window, Gtk.Box(orientation=Gtk.Orientation.VERTICAL))
buttons = add(page, Gtk.Box())
button("Nothing", lambda: None).set_tooltip_text("Leaves all as it is")
button("Ask", ask)
button("Hide", lambda: window.set_visible(False))
button("Quit", lambda: os._exit(0))
button("Abort", os.abort)
button("Raise", lambda: 1 / 0)
add(page, Gtk.Entry(visibility=False))
add(page, scrolled(items := list_box("Item", 30)))
button("Filter", lambda: items.set_filter_func(lambda row: row.get_index() < 20))
button("Odd", lambda: items.set_filter_func(lambda row: row.get_index() % 2))
add(page, scrolled(form()))
kind, count = sys.argv[2:] or (None, 0)
if kind:
    make = {"tree": tree_view, "list": list_view, "box": list_box}[kind]
    add(page, scrolled(make("Rock", int(count))))
window.present() if IS_GTK4 else window.show_all()
GLib.MainLoop().run()
