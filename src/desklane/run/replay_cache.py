"""How a run's flags bear on the steps' replay cache, and what --heal reruns and prints."""

import difflib
from dataclasses import replace
from pathlib import Path

import msgspec

from desklane.config.options import LaneOptions, refuse_flags
from desklane.errors import ExitCode, UsageError
from desklane.records.cells import Result
from desklane.records.flows import CACHE_FOLDER
from desklane.records.jsonfiles import UnreadableError, read_lines, read_text
from desklane.records.rules import all_steps, has_evicted
from desklane.records.run import RESULTS, later_reruns
from desklane.report.steps import outcome_in_words
from desklane.report.terminal import indented, say, shown
from desklane.run.source import Source


def with_cache_settled(options: LaneOptions, source: Source) -> LaneOptions:
    """Return the options with the cache's mode in effect. Raises if flags conflict."""
    cell_options, config = options.cell_options, source.project.agent
    mode = cell_options.cache or config.cache
    if options.heal:
        _require_healable(options, source)
        cell_options = msgspec.structs.replace(cell_options, cache="read-write", heals=True)
    elif cell_options.strict_cache and mode == "off":
        raise UsageError("--strict-cache needs the cache, which is off; add --cache read-only")
    elif source.ref and cell_options.cache == "read-write":
        raise UsageError(
            "--ref runs in a worktree that is thrown away, with all that was recorded in it; "
            "leave --cache out, or check that commit out"
        )
    elif source.ref and mode != "off":
        cell_options = msgspec.structs.replace(cell_options, cache="read-only")
    return replace(options, cell_options=cell_options)


def _require_healable(options: LaneOptions, source: Source) -> None:
    cell_options = options.cell_options
    given = {
        f"--cache {cell_options.cache}": cell_options.cache not in (None, "read-write"),
        "--strict-cache": cell_options.strict_cache,
        "--ref": source.ref,
        "--last-failed": options.last_failed,
        # The bundle holds that shard's cells alone, which a second split would thin out.
        "--shard": options.shard,
    }
    refuse_flags(given, "--heal records the cells that the last run evicted anew")


def evicted_cells(bundle: Path) -> list[str]:
    """Return the cells that evicted a recording in the lane's last run, or in a rerun since."""
    reruns = [rerun for rerun in later_reruns(bundle) if (rerun / RESULTS).exists()]
    return list(dict.fromkeys(cell for each in (bundle, *reruns) for cell in _evicted_in(each)))


def _evicted_in(bundle: Path) -> list[str]:
    try:
        results = list(read_lines(bundle / RESULTS, Result))
    except UnreadableError:
        raise UsageError(
            f"{shown(bundle)} holds no cells that ran; run the lane without --heal first"
        ) from None
    for number, result in results:
        if isinstance(result, UnreadableError):
            raise UsageError(f"{shown(bundle / RESULTS)}:{number} {result}; run the lane again")
    return [r.cell_id for _, r in results if isinstance(r, Result) and has_evicted(r)]


def nothing_to_heal(lane: str) -> int:
    """Say that --heal has no work. That is no error, so a workflow can ask every time."""
    say(f'nothing to heal: the last run of lane "{lane}" evicted no recording')
    return ExitCode.GREEN


def say_changes(results: list[Result], source: Source) -> None:
    """Print how each recording differs from the commit's, since the first pass deleted it."""
    say("\nThe cache's changes:", "bold")
    for result in results:
        last_steps = {step.cache.entry: step for step in all_steps(result) if step.cache}
        for entry, step in last_steps.items():
            outcome = outcome_in_words(step.cache).replace("none", "not recorded")
            note = f": {step.cache.note}" if step.cache and step.cache.note else ""
            say(f"  {outcome} {result.cell_id}: {step.instruction}{note}")
            if lines := _difference(f"{CACHE_FOLDER}/{entry}.json", source):
                say(indented("\n".join(lines)))


def _difference(name: str, source: Source) -> list[str]:
    try:
        now = read_text(source.project.root / name)
    except UnreadableError:
        now = ""
    before = source.checkout.committed_text(name)
    sides = (before.splitlines(), now.splitlines(), f"HEAD:{name}", name)
    return list(difflib.unified_diff(*sides, n=2, lineterm=""))
