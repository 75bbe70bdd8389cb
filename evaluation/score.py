"""Makes the screens, judges them, and holds the embedded judge to its targets."""

import argparse
import statistics
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from native import make_native_screens
from screens import BAD, GOOD, HELD_OUT, TUNING
from web import make_web_screens

from desklane.system.filesystem import replace_folder
from desklane.vision.folder import captures_in
from desklane.vision.gate import judge_capture, open_judge

LEAST_SCREENS, LEAST_CAUGHT, MOST_SECONDS = 60, 0.8, 2.0
VERDICTS = ("FAIL", "WARN", "PASS", "ERROR")
# Part of each screen's name, from which its style and its split follow.
# Whoever changes the judge for a held-out screen's sake takes a new one.
EDITION = "b"


def score(folder: Path, seconds: list[float]) -> dict[str, Counter[str]]:
    """Judge a folder, print its table, and return the verdicts of the good and the bad screens."""
    judge, kinds = open_judge(None), defaultdict(Counter)
    for capture in captures_in(folder).captures:
        began = time.process_time()
        verdict = judge_capture(capture, judge, ()).verdict
        seconds.append(time.process_time() - began)
        label, kind, _ = capture.png.split(".", 2)
        kinds[label, kind][verdict] += 1
        kinds[label, "(all)"][verdict] += 1
    print(f"\n{folder.name:<20}", *(f"{verdict:>5}" for verdict in VERDICTS))
    for (label, kind), counts in sorted(kinds.items()):
        print(f"{label:<5}{kind:<15}", *(f"{counts[verdict]:>5}" for verdict in VERDICTS))
    return {label: kinds[label, "(all)"] for label in (GOOD, BAD)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("artifacts/vision-eval"))
    parser.add_argument("--reuse", action="store_true", help="judge the screens of the last run")
    parser.add_argument("--only", choices=(TUNING, HELD_OUT), help="leave the other part unseen")
    options = parser.parse_args()
    splits = [options.only] if options.only else [TUNING, HELD_OUT]
    if not options.reuse:
        make_web_screens(replace_folder(options.folder), EDITION, splits)
        make_native_screens(options.folder, EDITION, splits)
    seconds: list[float] = []
    for split in splits:
        found = score(options.folder / split, seconds)
    good, bad, mean = found[GOOD], found[BAD], statistics.mean(seconds)
    targets = {
        f"{len(seconds)} screens, labelled by construction": (
            bool(options.only) or len(seconds) >= LEAST_SCREENS
        ),
        f"{split}: {good['FAIL']} of {good.total()} good screens FAIL": not good["FAIL"],
        f"{split}: {bad['FAIL']} of {bad.total()} bad screens FAIL": (
            bad["FAIL"] >= LEAST_CAUGHT * bad.total() > 0
        ),
        f"{split}: {good['ERROR'] + bad['ERROR']} ERROR": not good["ERROR"] + bad["ERROR"],
        f"CPU for an image: {mean:.2f} s on average, {max(seconds):.2f} s at most": (
            max(seconds) <= MOST_SECONDS
        ),
    }
    print()
    for target, is_met in targets.items():
        print(f"{'met   ' if is_met else 'MISSED'} {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
