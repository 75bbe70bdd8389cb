"""What a replayed step costs, against the same actions written by hand."""

import json
import shutil
import sys
from collections import defaultdict

import contestants
from tables import spread, table

CONFIG = """
name = "replays"
lanes.native.paths = ["lanes"]
apps.galculator = { command = ["galculator"], toolkit = "gtk3" }
apps.chromium = { command = ["python3", "web/launch.py", "chromium"], toolkit = "chromium" }
"""
# The two take turns in one cell, and each goes first as often as the other.
CELLS = """
import json, time
import pytest
from desklane import expect

BUTTONS = {"galculator": "7 * 6 =", "chromium": "Count Count Count Count"}

@pytest.mark.parametrize("clicks", [1, 4])
@pytest.mark.parametrize("name", [pytest.param(n, marks=pytest.mark.cell(app=n)) for n in BUTTONS])
def test_clicks(app, agent, name, clicks):
    names = BUTTONS[name].split()[:clicks]

    def by_hand():
        for name in names:
            app.get_by_role("button", name=name, exact=True).click()

    def by_step():
        modes.add(agent.act(" then ".join(f'click "{name}"' for name in names)).cache.mode)

    by_hand()
    seconds, modes = {by_hand: 0, by_step: 0}, set()
    for way in [by_hand, by_step, by_step, by_hand] * 3:
        began = time.perf_counter()
        way()
        seconds[way] += time.perf_counter() - began
        expect(app.get_by_role("button", name=names[0], exact=True)).to_be_visible()
    with open("times.jsonl", "a") as times:
        line = [name, clicks, seconds[by_hand] / 6, seconds[by_step] / 6, [*modes]]
        print(json.dumps(line), file=times)
"""


def measure(scratch, rounds):
    """One run records, and each after it replays."""
    folder = scratch / "project"
    shutil.copytree(contestants.HERE.parent / "lanes/apps/web", folder / "web")
    (folder / "desklane.toml").write_text(CONFIG)
    (folder / "lanes").mkdir()
    (folder / "lanes/test_replays.py").write_text(CELLS)
    selection = [] if shutil.which("chromium") else ["-k", "galculator"]
    run = ([sys.executable, "-m", "pytest", "-q", f"--basetemp={scratch / 'tmp'}", *selection], {})
    contestants.timed(folder, run)
    (folder / "times.jsonl").unlink()
    for _ in range(rounds):
        contestants.timed(folder, run)
    seconds = defaultdict(list)
    for line in (folder / "times.jsonl").read_text().splitlines():
        name, clicks, by_hand, by_step, modes = json.loads(line)
        if modes != ["self-finalized"]:
            raise contestants.NotGreenError(f"a step in {name} wasn't replayed whole: {modes}")
        seconds[name, clicks].append((by_hand, by_step))
    return seconds


def render(seconds):
    rows = [
        [
            *key,
            *(spread([1000 * pair[way] for pair in pairs], " ms", 0) for way in (0, 1)),
            spread([by_step / by_hand for by_hand, by_step in pairs], "x"),
        ]
        for key, pairs in seconds.items()
    ]
    return table(["App", "Clicks in the step", "By hand", "Replayed", "Ratio"], rows)
