"""What a click and a check cost in a list of 10,000 rows, against one of 100."""

import json
import shutil
import sys
from collections import defaultdict

import contestants
from tables import spread, table

SIZES = (100, 10_000)
PYTHON = "/usr/bin/python3"
APPS = {
    "gtk3": ("GtkListBox, GTK 3", "gtk3", [PYTHON, "list_box.py", "3.0", "{rows}.txt"]),
    "gtk4": ("GtkListBox, GTK 4", "gtk4", [PYTHON, "list_box.py", "4.0", "{rows}.txt"]),
    "chromium": ("A page in Chromium", "chromium", ["chromium", "--app=file://{page}"]),
    "page": ("The same, with page targeting", "chromium", ["chromium", "--app=file://{page}"]),
    "webkitgtk": ("A page in WebKitGTK", "webkitgtk", [PYTHON, "web_view.py", "{page}"]),
}
PAGE = """<!doctype html><title>Rows</title>
<p id=chosen style="position: fixed; top: 0; right: 30px">Nothing is chosen</p>
<ul style="list-style: none"
  onclick="chosen.textContent = event.target.textContent.replace('Row', 'Chose')">{}</ul>
"""
CELLS = """
import json, time
import pytest
from desklane import expect

def timed(app, numbers):
    began = time.perf_counter()
    for number in numbers:
        app.get_by_text(f"Row {{number}}", exact=True).click(timeout=300_000)
        expect(app.get_by_text(f"Chose {{number}}", exact=True)).to_be_visible()
    return (time.perf_counter() - began) / len(numbers)

def cell(name, rows):
    mark = pytest.mark.cell(app=f"{{name}}-{{rows}}", targeting="page" if name == "page" else "ax")
    return pytest.param(name, rows, marks=mark)

@pytest.mark.parametrize(("name", "rows"), [cell(n, rows) for n in {names} for rows in {sizes}])
def test_rows(app, name, rows):
    # The last row shows that the list has been loaded.
    expect(app.get_by_text(f"Row {{rows - 1}}", exact=True)).to_be_visible(timeout=30_000)
    timed(app, [1])
    far = rows * 9 // 10
    seconds = {{
        "In view, at the top": timed(app, range(2, 8)),
        "Nine tenths down, in sorted order": timed(app, [far]),
        "In view, down there": timed(app, [far - 1, far + 1, far - 2, far]),
    }}
    timed(app, [1])
    seconds["Eight tenths down, out of order"] = timed(app, ["astray"])
    with open("times.jsonl", "a") as times:
        print(json.dumps([name, rows, seconds]), file=times)
"""


def measure(scratch, rounds, names=tuple(APPS)):
    shutil.copytree(contestants.HERE / "rows", folder := scratch / "project")
    config = ['name = "rows"', 'lanes.native = { paths = ["lanes"], timeout = 600 }']
    for rows in SIZES:
        page = folder / f"{rows}.html"
        labels = [f"Row {'astray' if n == rows * 8 // 10 else n}" for n in range(rows)]
        page.write_text(PAGE.format("".join(f"<li>{label}</li>" for label in labels)))
        page.with_suffix(".txt").write_text("\n".join(labels))
        for name, (_, toolkit, words) in APPS.items():
            command = json.dumps([word.format(rows=rows, page=page) for word in words])
            keys = f'command = {command}, toolkit = "{toolkit}", timeout = 120'
            config.append(f"apps.{name}-{rows} = {{ {keys} }}")
    (folder / "desklane.toml").write_text("\n".join(config))
    (folder / "lanes").mkdir()
    (folder / "lanes/test_rows.py").write_text(CELLS.format(names=names, sizes=SIZES))
    run = ([sys.executable, "-m", "pytest", "-q", f"--basetemp={scratch / 'tmp'}"], {})
    for _ in range(rounds):
        contestants.timed(folder, run)
    seconds = defaultdict(lambda: defaultdict(list))
    for line in (folder / "times.jsonl").read_text().splitlines():
        name, rows, places = json.loads(line)
        for place, time in places.items():
            seconds[name, place][rows].append(time)
    return seconds


def render(seconds):
    rows = []
    for (name, place), times in seconds.items():
        short, long = (times[size] for size in SIZES)
        ratios = [more / less for less, more in zip(short, long, strict=True)]
        figures = [spread(short, " s"), spread(long, " s"), spread(ratios, "x", 1)]
        rows.append([APPS[name][0], place, *figures])
    return table(["List", "The row", *(f"{size:,} rows" for size in SIZES), "Ratio"], rows)
