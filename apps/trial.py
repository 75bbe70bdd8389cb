"""Takes one app through a new user's steps, and judges each step by its records."""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from apps.catalog import App
from compat.commands import CheckError, output_of
from desklane.authoring.templating import LANE, LANE_FOLDER
from desklane.config.load import load_project
from desklane.records.jsonfiles import read_record
from desklane.records.recording import Action
from desklane.validation.validate import validate_bundle

FLOW = "test_flow.py"
MIN_FLOW_ACTIONS = 10
_STEP_SECONDS = 420
_LINES_SHOWN = 40


@dataclass
class Outcome:
    """How far an app got. `actions` counts those of the flow, and `fault` is empty on a pass."""

    toolkit: str = "-"
    actions: int = 0
    fault: str = ""


def try_app(app: App, source: Path, output: Path) -> Outcome:
    """Run `init`, `e2e` and the flow once each, and keep their logs and reports in `output`."""
    outcome = Outcome()
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)
    # Outside the checkout, whose config and ignored paths would otherwise apply.
    with tempfile.TemporaryDirectory(prefix="desklane-apps-") as scratch:
        root = Path(scratch, source.name)
        shutil.copytree(source, root, ignore=shutil.ignore_patterns(FLOW, "__pycache__"))
        output_of("git", "init", "--quiet", cwd=root)

        def desklane(step: str, *arguments: str | Path) -> None:
            _run_logged(arguments, root, app.variables(), output / f"{step}.log")

        try:
            desklane("init", "init", "--", *app.command)
            (outcome.toolkit,) = (config.toolkit for config in load_project(root).apps.values())
            (first_cell,) = (root / LANE_FOLDER).glob("test_*.py")
            shutil.copy(first_cell, output)
            _commit(root)
            desklane("e2e", "e2e", "--artifact-dir", output / "e2e")
            if not count_actions(output / "e2e" / LANE):
                raise CheckError(f"the first cell doesn't act on the app: see {first_cell.name}")

            first_cell.unlink()
            shutil.copy(source / FLOW, root / LANE_FOLDER)
            _commit(root)
            desklane("flow", "lane", LANE, "--workers=1", "--artifact-dir", output / "flow")
            outcome.actions = count_actions(output / "flow" / LANE)
            if outcome.actions < MIN_FLOW_ACTIONS:
                raise CheckError(f"the flow made {outcome.actions} of {MIN_FLOW_ACTIONS} actions")
        except CheckError as error:
            outcome.fault = str(error)
    return outcome


def count_actions(folder: Path) -> int:
    """Count a bundle's delivered actions. Raises CheckError unless each cell passed at once."""
    bundle = validate_bundle(folder)
    if bundle.problems:
        raise CheckError(f"{folder} is no valid bundle; `desklane validate` says why")
    count = 0
    for result in bundle.results:
        if result.test_status != "pass" or result.attempts:
            raise CheckError(f"{result.cell_id} didn't pass on its first attempt")
        turns = (folder / str(result.evidence.trajectory)).parent.glob("turn-*/action.json")
        actions = (read_record(turn, Action) for turn in turns)
        count += sum(bool(action.driver_route) and not action.result_error for action in actions)
    return count


def _commit(root: Path) -> None:
    output_of("git", "add", "--all", cwd=root)
    author = ("-c", "user.name=desklane", "-c", "user.email=apps@example.test")
    output_of("git", *author, "commit", "--quiet", "--no-gpg-sign", "--message=Test", cwd=root)


def _run_logged(
    arguments: tuple[str | Path, ...], root: Path, env: dict[str, str], log: Path
) -> None:
    command = ["timeout", "--foreground", "--kill-after=15", str(_STEP_SECONDS)]
    with log.open("wb") as stream:
        code = subprocess.call(
            [*command, sys.executable, "-m", "desklane", *arguments],
            cwd=root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=stream,
        )
    if code:
        said = log.read_text(encoding="utf-8", errors="replace").splitlines()[-_LINES_SHOWN:]
        ending = f"took over {_STEP_SECONDS} s" if code == 124 else f"exited with {code}"
        raise CheckError("\n    ".join([f"{log.stem} {ending}; the end of {log}:", *said]))
