"""A GTK 3 app whose fields format, hide and mangle text, and whose buttons change the desktop."""

import subprocess
import sys
from pathlib import Path

import gi

gi.require_version("Gtk", "3.0")
gi.require_version("Gdk", "3.0")
from gi.repository import Gdk, GLib, Gtk  # noqa: E402

window = Gtk.Window(title="Fields")
box = Gtk.FlowBox(min_children_per_line=3, selection_mode=Gtk.SelectionMode.NONE)
window.add(box)


def log(line):
    with (Path.home() / "log").open("a") as file:
        print(line, file=file)


def add(name, widget):
    widget.get_accessible().set_name(name)
    box.add(widget)
    return widget


def rewriting(name, rewrite, **properties):
    """Add a field that rewrites its text after each change."""
    field = add(name, Gtk.Entry(**properties))

    def apply():
        if (text := rewrite(field.get_text())) != field.get_text():
            field.set_text(text)
            field.set_position(-1)

    field.connect("changed", lambda _: GLib.idle_add(apply, priority=GLib.PRIORITY_HIGH))


def button(name, action):
    add(name, Gtk.Button(label=name)).connect("clicked", lambda _: action())


def scan(text):
    if len(text) < 4:
        return text
    log(f"scanned {text}")
    return ""


def save():
    chooser = Gtk.FileChooserDialog(title="Save", action=Gtk.FileChooserAction.SAVE)
    chooser.set_transient_for(window)
    chooser.add_button("Save", Gtk.ResponseType.ACCEPT)
    chooser.set_default_response(Gtk.ResponseType.ACCEPT)
    while chooser.run() == Gtk.ResponseType.ACCEPT:
        is_known = chooser.get_filename().endswith(".txt")
        question = Gtk.MessageDialog(
            transient_for=chooser,
            text="Keep this format?" if is_known else "Unknown format",
            buttons=Gtk.ButtonsType.YES_NO if is_known else Gtk.ButtonsType.OK,
        )
        answer = question.run()
        question.destroy()
        if answer == Gtk.ResponseType.YES:
            log(f"saved {Path(chooser.get_filename()).name}")
            break
    chooser.destroy()


def restart():
    subprocess.Popen([sys.executable, __file__, "again"])
    Gtk.main_quit()


def go_to_tray(_, event):
    if event.new_window_state & Gdk.WindowState.ICONIFIED:
        window.hide()


add("Plain", Gtk.Entry())
add("Short", Gtk.Entry(max_length=3))
add("Hidden", Gtk.Entry(visibility=False))
add("Short hidden", Gtk.Entry(visibility=False, max_length=8))
add("Amount", Gtk.SpinButton.new_with_range(0, 100, 0.5))
add("Long", Gtk.ScrolledWindow(child=(view := Gtk.TextView(wrap_mode=Gtk.WrapMode.WORD))))
view.get_accessible().set_name("Notes")
rewriting("Upper", str.upper)
rewriting("Mangled", lambda text: text.replace("a", "q"))
rewriting("Deaf", lambda _: "")
rewriting("Deaf hidden", lambda _: "", visibility=False)
rewriting("Barcode", scan)
(fruits := Gtk.ListStore(str)).append(["apple"])
completion = Gtk.EntryCompletion(model=fruits, inline_completion=True, popup_completion=False)
completion.set_text_column(0)
add("Fruit", Gtk.Entry(completion=completion))
add("Fleeting", Gtk.Entry()).connect("changed", lambda field: field.get_parent().destroy())
add("Size", Gtk.ComboBoxText.new_with_entry())
button("Save as", save)
button("Restart", restart)
window.connect("window-state-event", go_to_tray)

if "again" in sys.argv:
    window.set_title("Again")
if "splash" in sys.argv:
    splash = Gtk.Window(title="Fields", decorated=False, type_hint=Gdk.WindowTypeHint.SPLASHSCREEN)
    splash.add(Gtk.Label(label="Loading"))
    splash.show_all()
    GLib.timeout_add(700, lambda: (window.show_all(), splash.destroy(), False)[-1])
else:
    window.set_decorated("bare" not in sys.argv)
    window.show_all()
Gtk.main()
