"""Captures and baselines in real lanes: a native app, and a page in Chromium."""

import json
import shutil
import sys

import jsonschema
import pytest
from PIL import Image
from playwright.sync_api import expect
from support.screens import report_in

from desklane.records.jsonfiles import read_record
from desklane.records.vision import Sidecar
from tools.schemas import FORMATS, schema_of

pytest_plugins = ["support.browser"]

CONFIG = """
name = "calc"
desktop.size = "640x480"
vision = { gate = true, ignore_console = ["known noise"] }
apps.calc.command = ["galculator"]
apps.noisy.command = ["./noisy.sh"]
apps.page = { command = ["python3", "apps/web/launch.py", "chromium"], toolkit = "chromium" }
lanes.native = { paths = ["lanes/native"], retries = 1 }
"""
NOISY = f"""#!/bin/sh
{sys.executable} -c 'raise OSError("no key " + "hunter" + "2000")'
echo '(calc:7): Gtk-CRITICAL **: 10:00:00.000: known noise' >&2
exec galculator
"""
PAGE = """<link rel=icon href=data:,><h2>Orders</h2><p>Nothing has shipped today.</p>
<button onclick="location = 'child.html'">Open</button>
<script>console.error("early", 7); console.warn("fine"); fetch("/gone", {method: "PUT"})</script>
<script>null.map()</script>"""
CELLS = """
from pathlib import Path
from desklane import secret

@pytest.mark.cell(app="noisy", cell_id="noisy")
def test_noisy(app):
    app.capture("first screen")
    app.capture("second", expectation='A key "sqrt"')
    with pytest.raises(Exception, match="is taken by noisy"):
        app.capture("second")
    assert secret("hunter2000")

@pytest.mark.cell(app="calc", cell_id="retried", theme="dark")
def test_retried(app):
    app.capture("keypad")
    if not (tried := Path("tried")).exists():
        tried.touch()
        app.capture("stale")
        raise AssertionError("once")
    assert tried

@pytest.mark.cell(app="page", cell_id="page")
def test_page(app):
    app.get_by_role("button", name="Open").click()
    expect(app.get_by_text("404 Not Found")).to_be_visible()
    app.capture("orders", expectation="The list of orders")
    with pytest.raises(AssertionError, match="is refused: no_error_state"):
        expect(app).to_have_screenshot("orders")

@pytest.mark.cell(app="calc", cell_id="baseline")
def test_baseline(app):
    expect(app).to_have_screenshot("masked", mask=[app.get_by_role("textbox")])
    expect(app.get_by_role("textbox").first).to_have_screenshot("display.png")
"""
LATER_CELL = """
@pytest.mark.cell(app="calc", cell_id="baseline")
def test_baseline(app):
    app.type("7")
    expect(display := app.get_by_role("textbox").first).to_have_text("7")
    expect(display).to_have_screenshot("display", max_diff_pixel_ratio=0.05)
    expect(display).to_have_screenshot("display", max_diff_pixels=500)
    expect(app).to_have_screenshot("masked", mask=[app.get_by_role("textbox")])
    with pytest.raises(AssertionError, match="the baseline is missing.*--update-baselines"):
        expect(app).to_have_screenshot("new")
    with pytest.raises(Exception, match="nothing to compare"):
        expect(display).to_have_screenshot("display", mask=[display])
    expect(display).to_have_screenshot("display", timeout=0)
"""


@pytest.fixture(scope="module")
def ran(new_project):
    project = new_project(CONFIG, CELLS)
    project.write("noisy.sh", NOISY, executable=True)
    project.copy_fixture_apps()
    project.write("apps/web/index.html", PAGE)
    project.write("apps/web/child.html", "<link rel=icon href=data:,><h1>404 Not Found</h1>")
    flags = ("--update-baselines", "--workers", "1")
    project.done = project.run("desklane", "lane", "native", *flags)
    project.first = shutil.copytree(project.bundle(), project.root.parent / "first/native")
    project.captures = report_in(project.first / "captures")
    return project


def sidecar(ran, name):
    return json.loads((ran.first / f"captures/{name}.json").read_text())


def test_the_gate_fails_a_lane_whose_cells_all_passed(ran, command):
    assert (ran.done.returncode, "4 delivered" in ran.done.output) == (1, True), ran.done.output
    assert {png: capture["verdict"] for png, capture in ran.captures.items()} == {
        "first-screen-light.png": "FAIL",
        "second-light.png": "PASS",
        "keypad-dark.png": "PASS",
        "orders-light.png": "FAIL",
    }
    assert "FAIL orders (light)" in ran.done.output
    assert command("validate", ran.first)[0] == 1


def test_stderr_counts_once_and_its_secret_is_masked(ran):
    first = sidecar(ran, "first-screen-light")
    jsonschema.validate(first, schema_of(FORMATS["capture"]))
    (error,), (ignored,) = first["consoleErrors"], first["ignoredConsoleErrors"]
    assert error.startswith("Traceback")
    assert (error.endswith("OSError: no key ***"), "known noise" in ignored) == (True, True)
    assert sidecar(ran, "second-light")["consoleErrors"] == []
    files = [path for path in ran.first.rglob("*") if path.is_file()]
    assert not [path for path in files if b"hunter2000" in path.read_bytes()]


def test_a_pages_errors_outlast_its_navigation(ran):
    told = sidecar(ran, "orders-light")
    early, uncaught = told["consoleErrors"]
    assert (early, uncaught.startswith("Uncaught TypeError")) == ("early 7", True)
    (failure,) = told["networkFailures"]
    assert ("501" in failure, failure.endswith("/gone")) == (True, True)


def test_the_tree_is_in_the_images_pixels(ran):
    tree = read_record(ran.first / "captures/keypad-dark.json", Sidecar).tree
    (box,) = [node.bounds for node in tree.walk() if node.role == "menubar"]
    assert (box.x, box.y, box.width) == (
        0,
        0,
        Image.open(ran.first / "captures/keypad-dark.png").width,
    )


def test_an_earlier_attempt_keeps_its_captures_apart(ran):
    kept = sorted(path.name for path in ran.first.glob("recordings/retried-*/captures/*.png"))
    assert kept == ["keypad-dark.png", "stale-dark.png"]


def test_the_page_marks_the_region(ran, open_report):
    card = open_report(ran.first).get_by_role("region", name="Capture orders (light)")
    expect(card).to_contain_text("404 Not Found")
    expect(card).to_contain_text("not judged")
    expect(card.locator(".box")).to_have_count(1)
    card.page.get_by_role("link", name="Captures").click()
    expect(card.page.locator(".capture img")).to_have_count(4)


def test_a_baseline_holds_within_its_masks_and_tolerance_and_no_further(ran, open_report):
    def baselines():
        return {p.name: p.read_bytes() for p in ran.root.glob("baselines/x11/*/*.png")}

    assert (written := baselines()).keys() == {"masked-light.png", "display-light.png"}
    ran.write_cells(LATER_CELL)
    assert ran.desklane("lane", "native", "--retries", "0").returncode == 1
    result = ran.results()["baseline"]
    assert "pixels differ, and 0 may" in result["message"]
    assert baselines() == written
    diff = ran.recording("baseline") / "comparisons/display-light/diff.png"
    assert (255, 0, 0) in [colour for _, colour in Image.open(diff).getcolors()]
    assert "display-light/diff.png" in (ran.bundle() / "summary.md").read_text()
    page = open_report(ran.bundle(), "#/native/baseline")
    expect(page.get_by_role("img", name="Difference: display-light")).to_be_visible()
