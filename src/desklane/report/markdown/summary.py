"""summary.md, for one lane or a whole run, on disk or as a GitHub step summary."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from desklane.records.cells import Environment, Evidence, Result
from desklane.records.jsonfiles import replace_file
from desklane.records.report_files import summary_path
from desklane.records.rules import (
    Outcome,
    earlier_attempts,
    is_flaky,
    outcome_of,
    total_duration_ms,
)
from desklane.records.run import SUMMARY, SUMMARY_MARK, Verdict
from desklane.report import labels
from desklane.report.labels import COUNT_ORDER, VERDICTS, counts_line, job_message, job_outcome
from desklane.report.links import Links, diff_images, omission_note, partial_video
from desklane.report.markdown.vision import vision_sections
from desklane.report.markup import Section, block, code, joined, link, row, table_head
from desklane.report.steps import how_it_ran, outcome_in_words, steps_line, steps_of
from desklane.text import counted, listed
from desklane.validation.bundle import Bundle
from desklane.validation.merge import Run

OUTCOMES: dict[Outcome, str] = {"failed": "❌", "delivered": "✅", "refused": "🛡️", "skipped": "⏭️"}


def write_summary(run: Run, folder: Path) -> Path:
    replace_file(path := summary_path(folder), render(run, Links(folder)))
    return path


def write_environment_summary(environment: Environment, folder: Path, dirty: list[str]) -> None:
    """Write the summary of a preflight that ran alone, with no lane to validate."""
    run = Run([Bundle(folder, environment=environment)], "Preflight", environment.source_sha)
    heading = _heading(run)
    heading.items.extend([_dirty_label(dirty)] if dirty else [])
    replace_file(folder / SUMMARY, joined([heading, *_environment(run)], None))


def render(run: Run, links: Links, max_bytes: int | None = None) -> str:
    heading = _heading(run)
    if links.omitted:
        heading.items.append(f"> **Only failures:** {omission_note(len(links.omitted))}\n")
    sections = [
        heading,
        _problems(run),
        _gave_up(run),
        _failures(run, links),
        _flaky(run, links),
        _app_errors(run),
        *vision_sections(run, links),
        _jobs(run, links),
        _steps(run),
        *_environment(run),
        _downloads(run, links),
        _coverage(run),
        _cells(run, links),
    ]
    return joined(sections, max_bytes)


def _verdict(verdict: Verdict) -> str:
    return f"{'✅' if verdict == 'pass' else '❌'} {VERDICTS[verdict]}"


def _heading(run: Run) -> Section:
    items = [f"Commit {code(run.sha or 'unknown')}\n", f"**{counts_line(run)}**\n"]
    if run.dirty:
        items.append(_dirty_label(run.dirty_paths))
    if run.diagnostic:
        filters = listed(map(code, labels.run_filters(run)))
        part = f"with {filters}" if filters else "a lane run on its own"
        items.append(f"> **A diagnostic run:** {part}. It doesn't stand for the whole matrix.\n")
    if note := labels.part_note(run):
        items.append(f"> **Only a part:** {note}.\n")
    return Section(f"{SUMMARY_MARK}\n# {code(run.title)}: {_verdict(run.verdict)}\n", items)


def _dirty_label(paths: list[str]) -> str:
    changed = listed(code(path, 100) for path in paths)
    return f"> **A dirty tree:** what ran is not this commit alone. Changed: {changed}\n"


def _problems(run: Run) -> Section:
    found = [("", problem) for problem in run.problems]
    found += [(bundle.name, problem) for bundle in run.bundles for problem in bundle.problems]
    items = [
        row(code(lane), code(p.cell_id or ""), code(p.code), code(p.message)) for lane, p in found
    ]
    head = table_head(["Lane", "Cell", "Rule", "Problem"])
    return Section(f"## Invalid evidence\n\n{head}", items)


def _failures(run: Run, links: Links) -> Section:
    items = []
    for bundle, result in run.failures():
        lines = [
            f"### ❌ {code(result.cell_id)} in {code(bundle.name)}\n",
            block(labels.why_failed(result)) + "\n",
            f"- Video: {_video(bundle, result, links)}",
            *_attempts(bundle, result, links),
            *(f"- Diff: {links.to(bundle, path)}" for path in diff_images(bundle, result.evidence)),
        ]
        if result.evidence.log:
            lines.append(f"- Log: {links.to(bundle, result.evidence.log)}")
        if bundle.info:
            lines.append(f"- Rerun: {code(labels.rerun_command(bundle, result.cell_id))}")
        items.append("\n".join(lines) + "\n")
    return Section("## Failures\n", items)


def _app_errors(run: Run) -> Section:
    items = [
        f"In {listed(map(code, cell_ids))}:\n\n{block(error)}\n"
        for error, cell_ids in run.app_errors().items()
    ]
    return Section("## App errors\n", items)


def _gave_up(run: Run) -> Section:
    items = [
        f"### ❌ {code(bundle.name)} gave up\n\n{block(labels.why_gave_up(bundle))}\n"
        for bundle in run.bundles
        if bundle.gave_up
    ]
    return Section("## Environment failure\n", items)


def _flaky(run: Run, links: Links) -> Section:
    items = []
    for bundle, result in run.flaky():
        mark = "❌" if bundle.fails_on_flaky else "⚠️"
        lines = [
            f"### {mark} {code(result.cell_id)} in {code(bundle.name)}\n",
            block(labels.why_flaky(bundle, result)) + "\n",
            *_attempts(bundle, result, links),
        ]
        items.append("\n".join(lines) + "\n")
    return Section("## Flaky\n", items)


def _attempts(bundle: Bundle, result: Result, links: Links) -> Iterator[str]:
    for number, attempt in enumerate(earlier_attempts(result), start=1):
        yield f"- Video of attempt {number}: {_clip(bundle, attempt.evidence, links)}"


def _jobs(run: Run, links: Links) -> Section:
    items = [
        row(
            f"{'✅' if job.exit_status == 0 else '❌'} {job_outcome(job)} {code(job_message(job))}",
            code(bundle.name),
            code(shlex.join(job.command)),
            f"{job.duration_ms / 1000:.1f} s",
            *(links.to(bundle, path) if path else "none" for path in (job.log, job.video)),
        )
        for bundle, job in run.jobs()
    ]
    head = table_head(["Result", "Lane", "Command", "Time", "Log", "Video"])
    return Section(f"## Jobs\n\n{head}", items)


def _steps(run: Run) -> Section:
    order = {"evicted": 0, "written": 1}
    found = sorted(
        steps_of(run), key=lambda it: order.get(str(it[2].cache and it[2].cache.outcome), 2)
    )
    items = [
        row(
            *map(code, (lane, cell_id, step.instruction, step.status)),
            how_it_ran(step.cache),
            outcome_in_words(step.cache),
            f"{step.model_calls} made, {step.model_calls_saved} saved",
        )
        for lane, cell_id, step in found
    ]
    head = table_head(["Lane", "Cell", "Step", "Status", "Replay", "Outcome", "Model calls"])
    return Section(f"## Steps\n\n{steps_line(run)}.\n\n{head}", items)


def _environment(run: Run) -> Iterator[Section]:
    items = []
    for bundle in run.bundles:
        record, screen = bundle.environment, bundle.info and labels.appearance_of(bundle.info)
        desktop = f"{record.platform}/{record.display_server} {screen or ''}" if record else ""
        preflight = f"{record.status}, {record.duration_ms / 1000:.1f} s" if record else "no record"
        counts = [str(bundle.counts[outcome]) for outcome in COUNT_ORDER]
        items.append(
            row(code(bundle.name), _verdict(bundle.verdict), code(desktop), preflight, *counts)
        )
    items += [row(code(lane), "❌ missing", *[""] * 6) for lane in run.missing_lanes]
    titles = ["Lane", "Verdict", "Desktop", "Preflight", *map(str.title, COUNT_ORDER)]
    yield Section(f"## Environment\n\n{table_head(titles)}", items)
    for bundle in run.bundles:
        if message := bundle.environment_error:
            yield Section(f"### ❌ {code(bundle.name)} ran no cell\n", [block(message)])
    versions = {f"{n} {v}" for b in run.bundles if b.info for n, v in b.info.versions.items()}
    yield Section("Versions:", [listed(map(code, sorted(versions)), 20)] if versions else [])


def _downloads(run: Run, links: Links) -> Section:
    items = [
        row(
            code(bundle.name),
            link(*links.archives[bundle.name]),
            counted(_video_count(bundle), "video"),
        )
        for bundle in run.bundles
        if links.archives
    ]
    note = "A video's link downloads its lane's archive, which holds it at the path shown."
    return Section(f"## Downloads\n\n{note}\n\n{table_head(['Lane', 'Archive', 'Holds'])}", items)


def _video_count(bundle: Bundle) -> int:
    videos = [result.evidence.video for result in bundle.results]
    videos += [a.evidence.video for result in bundle.results for a in earlier_attempts(result)]
    return sum(map(bool, [*videos, bundle.job and bundle.job.video]))


def _coverage(run: Run) -> Section:
    grid: dict[tuple[str, ...], Counter[tuple[str, Outcome]]] = defaultdict(Counter)
    for result in (result for bundle in run.bundles for result in bundle.cells):
        way = (result.action, result.targeting, result.delivery)
        grid[way][result.harness, outcome_of(result)] += 1
    harnesses = sorted({harness for counts in grid.values() for harness, _ in counts})

    def marks(counts: Counter[tuple[str, Outcome]], harness: str) -> str:
        found = [kind for kind in OUTCOMES if counts[harness, kind]]
        return ", ".join(f"{OUTCOMES[kind]} {counts[harness, kind]} {kind}" for kind in found)

    # The grid's head is an item, since it too can outgrow a limit.
    items = [table_head(["Action", "Targeting", "Delivery", *map(code, harnesses)])]
    items += [
        row(code(action), *way, *(marks(counts, h) for h in harnesses))
        for (action, *way), counts in sorted(grid.items())
    ]
    return Section("## Coverage\n", items if grid else [])


def _cells(run: Run, links: Links) -> Section:
    cells = [(bundle, result) for bundle in run.bundles for result in bundle.cells]
    cells.sort(key=lambda cell: (outcome_of(cell[1]) != "failed", not is_flaky(cell[1])))
    items = []
    for bundle, result in cells:
        outcome = outcome_of(result)
        note = {"skipped": result.message, "refused": result.refusal_code}.get(outcome)
        shown = f"⚠️ flaky, {outcome}" if is_flaky(result) else f"{OUTCOMES[outcome]} {outcome}"
        remarks = [
            f"{shown} {code(note or '', 200)}".strip(),
            result.proof.verdict.replace("_", " ") if result.proof else None,
            labels.unchecked_note(result),
        ]
        items.append(
            row(
                "; ".join(filter(None, remarks)),
                code(bundle.name),
                code(result.cell_id),
                code(result.driver_route),
                ", ".join(dict.fromkeys(result.oracles)),
                f"{total_duration_ms(result) / 1000:.1f} s",
                _video(bundle, result, links),
            )
        )
    head = table_head(["Result", "Lane", "Cell", "Route", "Oracles", "Time", "Video"])
    return Section(f"## Cells\n\n{head}", items)


def _video(bundle: Bundle, result: Result, links: Links) -> str:
    return "left out" if links.omits(bundle, result) else _clip(bundle, result.evidence, links)


def _clip(bundle: Bundle, evidence: Evidence, links: Links) -> str:
    if partial := partial_video(bundle, evidence):
        return f"only a part, {links.to(bundle, partial)}"
    return links.to(bundle, evidence.video) if evidence.video else "none"
