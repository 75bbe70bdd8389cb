"""`inspect` on real apps."""

import re
import shlex
import sys

from PIL import Image

BARE_WINDOW = """
import os, signal
from Xlib import Xatom, display
connection = display.Display()
window = connection.screen().root.create_window(0, 0, 200, 100, 0, 0)
window.change_property(connection.intern_atom("_NET_WM_PID"), Xatom.CARDINAL, 32, [os.getpid()])
window.map()
connection.sync()
signal.pause()
"""


def test_a_command_needs_no_config_and_its_controls_are_numbered(new_project):
    project = new_project(None)
    done = project.desklane("inspect", "--", "galculator")
    assert done.returncode == 0, done.output
    line = r'\d+ +button "7" +app.get_by_role\("button", name="7", exact=True\)\n'
    assert re.search(line, done.stdout)
    assert "toolkit gtk3" in done.stdout
    colours = Image.open(project.root / "artifacts/inspect/galculator.png").getcolors(10**6)
    assert {colour: count for count, colour in colours}[0xC2, 0x18, 0x5B] > 3000
    assert project.leftovers() == []


def test_an_empty_tree_gets_its_toolkits_remedy_and_a_screenshot(project):
    project.write("bare.py", BARE_WINDOW)
    project.write("run.sh", f"#!/bin/sh\nexec {shlex.quote(sys.executable)} bare.py\n", True)
    config = (project.root / "desklane.toml").read_text()
    keys = '["./run.sh"]\ntoolkit = "flutter"\ntimeout = 5'
    project.write("desklane.toml", config.replace('["galculator"]', keys))
    done = project.desklane("inspect", "calc")
    assert (done.returncode, "ensureSemantics" in done.stderr) == (3, True), done.output
    assert (project.root / "artifacts/inspect/calc.png").exists()
