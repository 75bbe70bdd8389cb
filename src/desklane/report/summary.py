"""summary.md, for one lane or a whole run, on disk or as a GitHub step summary."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from desklane.records.cells import Environment, Result
from desklane.records.jsonfiles import replace_file
from desklane.records.rules import Outcome, outcome_of
from desklane.records.run import SUMMARY, SUMMARY_MARK
from desklane.records.verdict import Verdict
from desklane.report.bundle import Bundle
from desklane.report.links import Links, omission_note
from desklane.report.markup import block, code, link, row, table_head
from desklane.report.merge import Run, rerun_command, why_failed
from desklane.text import counted, listed

VERDICTS: dict[Verdict, str] = {
    "pass": "passed",
    "fail": "failed",
    "environment_error": "environment not ready",
    "invalid": "evidence invalid",
}
OUTCOMES: dict[Outcome, str] = {"failed": "❌", "delivered": "✅", "refused": "🛡️", "skipped": "⏭️"}
_COUNT_ORDER: tuple[Outcome, ...] = ("delivered", "refused", "failed", "skipped")
_NOTE_BYTES = 200


class _Section(NamedTuple):
    """Over a size limit, items are left out from the end; the head always stays."""

    head: str
    items: list[str]


def counts_line(counts: Counter[Outcome]) -> str:
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in _COUNT_ORDER)


def write_summary(run: Run, folder: Path) -> Path:
    replace_file(folder / SUMMARY, render(run, Links(folder)))
    return folder / SUMMARY


def write_environment_summary(environment: Environment, folder: Path, dirty: list[str]) -> None:
    """For a preflight that ran alone, with no lane to judge."""
    run = Run([Bundle(folder, environment=environment)], "Preflight", environment.source_sha)
    heading = _heading(run)
    heading.items.extend([_dirty_label(dirty)] if dirty else [])
    replace_file(folder / SUMMARY, _join([heading, *_environment(run)], None))


def render(run: Run, links: Links, max_bytes: int | None = None) -> str:
    heading = _heading(run)
    if links.omitted:
        heading.items.append(f"> **Only failures:** {omission_note(len(links.omitted))}\n")
    sections = [
        heading,
        _problems(run),
        _failures(run, links),
        *_environment(run),
        _downloads(run, links),
        _coverage(run),
        _cells(run, links),
    ]
    return _join(sections, max_bytes)


def _join(sections: list[_Section], max_bytes: int | None) -> str:
    sections = [section for section in sections if section.items]
    room = max_bytes and max_bytes - sum(len(s.head.encode()) + _NOTE_BYTES for s in sections)
    parts = []
    for index, (head, items) in enumerate(sections):
        kept = len(items)
        if room is not None:
            # At most half of what is left, so that no long section starves those after it.
            share = room if index == len(sections) - 1 else room // 2
            kept, used = _fitting(items, share)
            room -= used
        parts.append("\n".join([head, *items[:kept]]).rstrip())
        if kept < len(items):
            parts.append(
                f"{len(items) - kept} more are left out to fit the size limit. "
                "Each lane's summary.md has them all."
            )
    return "\n\n".join(parts) + "\n"


def _fitting(items: list[str], room: int) -> tuple[int, int]:
    used = 0
    for count, item in enumerate(items):
        if used + (size := len(item.encode()) + 1) > room:
            return count, used
        used += size
    return len(items), used


def _verdict(verdict: Verdict) -> str:
    return f"{'✅' if verdict == 'pass' else '❌'} {VERDICTS[verdict]}"


def _heading(run: Run) -> _Section:
    items = [f"Commit {code(run.sha or 'unknown')}\n", f"**{counts_line(run.counts)}**\n"]
    infos = [bundle.info for bundle in run.bundles if bundle.info]
    if run.dirty:
        items.append(_dirty_label(run.dirty_paths))
    if run.diagnostic:
        filters = listed(code(f"--cell {i.filters.cell}") for i in infos if i.filters.cell)
        part = f"the cells that match {filters}" if filters else "a lane run on its own"
        items.append(f"> **A diagnostic run:** {part}. It doesn't stand for the whole matrix.\n")
    return _Section(f"{SUMMARY_MARK}\n# {code(run.title)}: {_verdict(run.verdict)}\n", items)


def _dirty_label(paths: list[str]) -> str:
    changed = listed(code(path, 100) for path in paths)
    return f"> **A dirty tree:** what ran is not this commit alone. Changed: {changed}\n"


def _problems(run: Run) -> _Section:
    found = [("", problem) for problem in run.problems]
    found += [(bundle.lane, problem) for bundle in run.bundles for problem in bundle.problems]
    items = [
        row(code(lane), code(p.cell_id or ""), code(p.code), code(p.message)) for lane, p in found
    ]
    head = table_head(["Lane", "Cell", "Rule", "Problem"])
    return _Section(f"## Invalid evidence\n\n{head}", items)


def _failures(run: Run, links: Links) -> _Section:
    items = []
    for bundle, result in run.failures():
        lines = [
            f"### ❌ {code(result.cell_id)} in {code(bundle.lane)}\n",
            block(why_failed(result)) + "\n",
            f"- Video: {_video(bundle, result, links)}",
        ]
        if result.evidence.log:
            lines.append(f"- Log: {links.to(bundle, result.evidence.log)}")
        if bundle.info:
            lines.append(f"- Rerun: {code(shlex.join(rerun_command(bundle, result.cell_id)))}")
        items.append("\n".join(lines) + "\n")
    return _Section("## Failures\n", items)


def _environment(run: Run) -> Iterator[_Section]:
    items = []
    for bundle in run.bundles:
        record, screen = bundle.environment, bundle.info and bundle.info.screen
        desktop = f"{record.platform}/{record.display_server} {screen or ''}" if record else ""
        preflight = f"{record.status}, {record.duration_ms / 1000:.1f} s" if record else "no record"
        counts = [str(bundle.counts[outcome]) for outcome in _COUNT_ORDER]
        items.append(
            row(code(bundle.lane), _verdict(bundle.verdict), code(desktop), preflight, *counts)
        )
    items += [row(code(lane), "❌ missing", *[""] * 6) for lane in run.missing_lanes]
    titles = ["Lane", "Verdict", "Desktop", "Preflight", *map(str.title, _COUNT_ORDER)]
    yield _Section(f"## Environment\n\n{table_head(titles)}", items)
    for bundle in run.bundles:
        if message := bundle.environment_error:
            yield _Section(f"### ❌ {code(bundle.lane)} ran no cell\n", [block(message)])
    versions = {f"{n} {v}" for b in run.bundles if b.info for n, v in b.info.versions.items()}
    yield _Section("Versions:", [listed(map(code, sorted(versions)), 20)] if versions else [])


def _downloads(run: Run, links: Links) -> _Section:
    items = [
        row(
            code(bundle.lane),
            link(*links.archives[bundle.lane]),
            counted(sum(bool(result.evidence.video) for result in bundle.results), "video"),
        )
        for bundle in run.bundles
        if links.archives
    ]
    note = "A video's link downloads its lane's archive, which holds it at the path shown."
    return _Section(f"## Downloads\n\n{note}\n\n{table_head(['Lane', 'Archive', 'Holds'])}", items)


def _coverage(run: Run) -> _Section:
    grid: dict[tuple[str, ...], dict[str, Counter[Outcome]]] = defaultdict(
        lambda: defaultdict(Counter)
    )
    for result in (result for bundle in run.bundles for result in bundle.results):
        way = (result.action, result.targeting, result.delivery)
        grid[way][result.harness][outcome_of(result)] += 1
    harnesses = sorted({harness for columns in grid.values() for harness in columns})

    def marks(counts: Counter[Outcome]) -> str:
        return ", ".join(
            f"{OUTCOMES[kind]} {counts[kind]} {kind}" for kind in OUTCOMES if counts[kind]
        )

    # The grid's head is an item, since it too can outgrow a limit.
    items = [table_head(["Action", "Targeting", "Delivery", *map(code, harnesses)])]
    items += [
        row(code(action), *way, *(marks(columns.get(h, Counter())) for h in harnesses))
        for (action, *way), columns in sorted(grid.items())
    ]
    return _Section("## Coverage\n", items if grid else [])


def _cells(run: Run, links: Links) -> _Section:
    cells = [(bundle, result) for bundle in run.bundles for result in bundle.results]
    cells.sort(key=lambda cell: outcome_of(cell[1]) != "failed")
    items = []
    for bundle, result in cells:
        outcome = outcome_of(result)
        note = {"skipped": result.message, "refused": result.refusal_code}.get(outcome)
        items.append(
            row(
                f"{OUTCOMES[outcome]} {outcome} {code(note or '', 200)}".strip(),
                code(bundle.lane),
                code(result.cell_id),
                code(result.driver_route),
                ", ".join(dict.fromkeys(result.oracles)),
                f"{result.duration_ms / 1000:.1f} s",
                _video(bundle, result, links),
            )
        )
    head = table_head(["Result", "Lane", "Cell", "Route", "Oracles", "Time", "Video"])
    return _Section(f"## Cells\n\n{head}", items)


def _video(bundle: Bundle, result: Result, links: Links) -> str:
    if links.omits(bundle, result):
        return "left out"
    return links.to(bundle, result.evidence.video) if result.evidence.video else "none"
