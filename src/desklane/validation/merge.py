"""Merges bundles into one run, which must hold each planned lane and cell once, at one commit."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from desklane.records.cells import Platform, Result
from desklane.records.rules import Outcome, outcome_of
from desklane.records.run import (
    ASIDE_FOLDERS,
    EXIT_CODES,
    MAX_SHARDS,
    Job,
    Problem,
    RunPlan,
    Shard,
    Validation,
    Verdict,
    is_upload,
)
from desklane.records.vision import JudgedCapture, worst_first
from desklane.text import counted, listed
from desklane.validation.bundle import Bundle
from desklane.validation.validate import is_bundle


@dataclass
class Run:
    """The bundles that a report shows, with the problems between them. One alone is a run too."""

    bundles: list[Bundle]
    title: str
    sha: str | None
    problems: list[Problem] = field(default_factory=list)
    missing_lanes: list[str] = field(default_factory=list)
    is_lone: bool = False

    @property
    def verdict(self) -> Verdict:
        verdicts = [bundle.verdict for bundle in self.bundles]
        if self.problems or not verdicts:
            return "invalid"
        return max(verdicts, key=EXIT_CODES.__getitem__)

    @property
    def counts(self) -> Counter[Outcome]:
        return sum((bundle.counts for bundle in self.bundles), Counter())

    @property
    def dirty(self) -> bool:
        return any(bundle.info and bundle.info.dirty for bundle in self.bundles)

    @property
    def dirty_paths(self) -> list[str]:
        return list(dict.fromkeys(p for b in self.bundles if b.info for p in b.info.dirty_paths))

    @property
    def diagnostic(self) -> bool:
        return any(bundle.info and bundle.info.diagnostic for bundle in self.bundles)

    def failures(self) -> list[tuple[Bundle, Result]]:
        return [(b, r) for b in self.bundles for r in b.cells if outcome_of(r) == "failed"]

    def app_errors(self) -> dict[str, list[str]]:
        """Return each error that an app has printed, with the cells in which it did."""
        found: dict[str, tuple[str, list[str]]] = {}
        for result in (result for bundle in self.bundles for result in bundle.cells):
            for error in result.app_errors or []:
                # The same error has another process id and time in each cell.
                cells = found.setdefault(re.sub(r"\d+", "0", error), (error, []))[1]
                if result.cell_id not in cells[-1:]:
                    cells.append(result.cell_id)
        return dict(found.values())

    def flaky(self) -> list[tuple[Bundle, Result]]:
        return [(bundle, result) for bundle in self.bundles for result in bundle.flaky]

    def captures(self) -> list[tuple[Bundle, JudgedCapture]]:
        found = [(bundle, capture) for bundle in self.bundles for capture in bundle.captures]
        return sorted(found, key=lambda pair: worst_first(pair[1]))

    def jobs(self) -> list[tuple[Bundle, Job]]:
        return [(bundle, bundle.job) for bundle in self.bundles if bundle.job]

    @property
    def not_run(self) -> int:
        return sum(len(bundle.abandoned) for bundle in self.bundles)

    def as_validation(self) -> Validation:
        counts, statuses = self.counts, {job.exit_status for _, job in self.jobs()}
        shard = self.bundles[0].shard if self.is_lone else None
        return Validation(
            verdict=self.verdict,
            delivered=counts["delivered"],
            refused=counts["refused"],
            failed=counts["failed"],
            skipped=counts["skipped"],
            problems=[*self.problems, *(p for bundle in self.bundles for p in bundle.problems)],
            dirty=self.dirty,
            diagnostic=self.diagnostic,
            flaky=len(self.flaky()),
            not_run=self.not_run,
            job=("pass" if statuses == {0} else "fail") if statuses else None,
            shard=str(shard) if shard else None,
            vision=next((capture.verdict for _, capture in self.captures()), None),
        )


def lone_lane(bundle: Bundle) -> Run:
    """Return a bundle as a run of its own, which need not hold the plan's other lanes."""
    title = f"{bundle.info.plan.name}, lane {bundle.name}" if bundle.info else f"Lane {bundle.lane}"
    return Run([bundle], title, bundle.sha, is_lone=True)


def find_bundles(top: Path) -> list[Path]:
    """Return the bundles' folders below `top`, but not those in an upload, which is a copy."""
    found = []
    for parent, folders, _ in os.walk(top):
        folder = Path(parent)
        if is_bundle(folder):
            found.append(folder)
            folders.clear()
        elif folder != top and is_upload(folder):
            folders.clear()
        folders[:] = sorted(f for f in folders if f not in ASIDE_FOLDERS and not f.startswith("."))
    return found


def merge(
    bundles: list[Bundle],
    plan: RunPlan | None = None,
    pinned: str | None = None,
    only_on: str | None = None,
) -> Run:
    """Join bundles into a run. The plan and the SHA default to those that the bundles state.

    A pinned run must hold every system of its plan, unless it is `only_on` one.
    """
    plans = [plan] if plan else [bundle.info.plan for bundle in bundles if bundle.info]
    planned = list(dict.fromkeys(lane for each in plans for lane in each.lanes))
    order = {lane: index for index, lane in enumerate(planned)}
    bundles = sorted(
        bundles, key=lambda b: (order.get(b.lane, len(order)), b.shard.index if b.shard else 0)
    )
    shas = Counter(bundle.sha for bundle in bundles if bundle.sha)
    sha = pinned or next((common for common, _ in shas.most_common(1)), None)
    run = Run(bundles, plans[0].name if plans else "Run", sha)

    def refuse(code: str, message: str) -> None:
        run.problems.append(Problem(code, None, message))

    if not bundles:
        refuse("no_bundles", "there is no bundle to merge")
    present = Counter((bundle.platform, bundle.lane) for bundle in bundles)
    named = {lane: where for each in plans for lane, where in (each.platforms or {}).items()}
    seen = [only_on] if only_on else [*dict.fromkeys(b.platform for b in bundles if b.platform)]
    systems = seen if only_on or (seen and not pinned) else get_args(Platform)
    for platform, lane in _expected_lanes(planned, named, bundles, systems):
        if not present[platform, lane] and not present[None, lane]:
            run.missing_lanes.append(f"{lane}@{platform}" if len(named.get(lane, "")) > 1 else lane)
            where = f" on {platform}" if platform else ""
            refuse("lane_missing", f'lane "{lane}" is missing{where}')
    mark_repeated_lanes(bundles)
    for (platform, lane), count in present.items():
        parts = [b for b in bundles if (b.platform, b.lane) == (platform, lane)]
        if any(part.shard for part in parts):
            for code, message in _shard_faults(lane, parts):
                refuse(code, message)
        elif count > 1:
            folders = ", ".join(str(part.folder) for part in parts)
            refuse("lane_doubled", f'lane "{lane}" is there {count} times: {folders}')
    for bundle in bundles:
        if bundle.sha and bundle.sha != sha:
            refuse("lane_other_sha", f'lane "{bundle.name}" ran at {bundle.sha}, not at {sha}')
        if planned and bundle.lane not in planned:
            refuse("lane_unplanned", f'lane "{bundle.lane}" is not in the plan of the run')
        elif bundle.platform and bundle.platform not in named.get(bundle.lane, [bundle.platform]):
            refuse("lane_unplanned", f'lane "{bundle.lane}" is not planned on {bundle.platform}')
        if pinned and bundle.info and bundle.info.diagnostic:
            refuse("lane_diagnostic", f'lane "{bundle.name}" was only a diagnostic run')
    return run


def _expected_lanes(
    lanes: Sequence[str],
    named: Mapping[str, Sequence[str]],
    bundles: Sequence[Bundle],
    systems: Sequence[str],
) -> Iterator[tuple[str | None, str]]:
    """Yield the platform and the name of each lane that the run must hold.

    A lane that names its platforms is due on those among `systems`. The others are due wherever
    any of them ran, and at least somewhere.
    """
    unnamed = [bundle.platform for bundle in bundles if bundle.lane not in named]
    wherever: list[str | None] = [*dict.fromkeys(filter(None, unnamed))]
    for lane in lanes:
        if lane in named:
            yield from ((system, lane) for system in systems if system in named[lane])
        else:
            yield from ((system, lane) for system in wherever or [None])


def mark_repeated_lanes(bundles: Sequence[Bundle]) -> None:
    """Make each lane that ran on several systems show its platform in its name."""
    for bundle in bundles:
        systems = {other.platform for other in bundles if other.lane == bundle.lane} - {None}
        bundle.shows_platform = len(systems) > 1


def _shard_faults(lane: str, bundles: list[Bundle]) -> Iterator[tuple[str, str]]:
    """Yield each fault's code and message. A bundle that is no shard counts as shard 1/1."""
    shards = [bundle.shard or Shard(index=1, count=1) for bundle in bundles]
    counts = sorted({shard.count for shard in shards})
    if len(counts) > 1:
        ways = " and of ".join(map(str, counts))
        yield "shard_conflict", f'lane "{lane}" has parts of a split of {ways}'
        return
    count, present = counts[0], Counter(shard.index for shard in shards)
    for index in range(1, min(count, MAX_SHARDS) + 1):
        name = f'shard {index}/{count} of lane "{lane}"'
        if not present[index]:
            yield "shard_missing", f"{name} is missing"
        elif present[index] > 1:
            folders = ", ".join(
                str(b.folder) for b in bundles if b.shard and b.shard.index == index
            )
            yield "shard_doubled", f"{name} is there {present[index]} times: {folders}"
    # A shard that wasn't ready may know no plan, and is red as it is.
    plans = [set(b.shard.planned) for b in bundles if b.shard and not b.environment_error]
    if disputed := sorted({cell_id for plan in plans for cell_id in plan ^ plans[0]}):
        cells = f"only some of them planned {listed(disputed)}"
        yield "shard_conflict", f'the shards of lane "{lane}" differ in their plans: {cells}'
    elif len(plans) == len(bundles) == len(present) == count:
        yield from _cell_faults(lane, bundles, plans[0])


def _cell_faults(lane: str, bundles: list[Bundle], planned: set[str]) -> Iterator[tuple[str, str]]:
    results = [result for bundle in bundles for result in bundle.results]
    ran = Counter(result.cell_id for result in results)
    shards = f'of lane "{lane}"'
    if missing := sorted(planned - ran.keys()):
        yield "cell_missing", f"no shard {shards} ran {listed(missing, 20)}"
    if doubled := sorted(cell_id for cell_id, times in ran.items() if times > 1):
        yield "cell_doubled", f"more than one shard {shards} ran {listed(doubled, 20)}"
    if unplanned := sorted(ran.keys() - planned):
        yield "cell_unplanned", f"the plan {shards} doesn't hold {listed(unplanned, 20)}"
    least = max(bundle.info.min_cells for bundle in bundles if bundle.info)
    if all(result.test_status == "skip" for result in results):
        yield "no_cells", f"no shard {shards} holds a cell that ran"
    elif len(ran) < least:
        cells = f"{counted(len(ran), 'cell')}, but min_cells is {least}"
        yield "too_few_cells", f"the shards {shards} hold {cells}"
