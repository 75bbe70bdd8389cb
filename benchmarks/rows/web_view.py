"""A WebKitGTK window that shows the file in its argument."""

import sys
from pathlib import Path

import gi

gi.require_version("Gtk", "3.0")
gi.require_version("WebKit2", "4.1")
from gi.repository import Gtk, WebKit2  # noqa: E402

view = WebKit2.WebView()
view.load_uri(Path(sys.argv[1]).resolve().as_uri())
Gtk.Window(title="Rows", child=view, default_width=500, default_height=500).show_all()
Gtk.main()
