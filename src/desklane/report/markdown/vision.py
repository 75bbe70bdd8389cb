"""Captures in Markdown: vision-report.md, and their part of summary.md."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from desklane.records.run import SUMMARY_MARK
from desklane.records.vision import (
    CAPTURES,
    CONSOLE,
    JUDGED,
    WARNS_FROM,
    Dimension,
    JudgedCapture,
    VisionReport,
    count_verdicts,
    worst_first,
)
from desklane.report.links import Links, as_url
from desklane.report.markup import Section, block, code, joined, link, row, table_head
from desklane.validation.bundle import Bundle
from desklane.validation.merge import Run

_MARKS = {"FAIL": "❌", "ERROR": "❌", "WARN": "⚠️", "PASS": "✅"}
_DIMENSIONS = (*JUDGED, CONSOLE)


class _Shown(NamedTuple):
    capture: JudgedCapture
    place: str
    link_to: Callable[[str], str]


def judge_line(report: VisionReport) -> str:
    if report.judge == "embedded":
        return "embedded (OCR and measured contrast, no language model)"
    return f"{report.judge} ({report.usage})" if report.usage else report.judge


def render_vision_report(report: VisionReport) -> str:
    shown = [
        _Shown(capture, "", lambda path: link(path, as_url(path)))
        for capture in sorted(report.captures, key=worst_first)
    ]
    sections = _sections(f"{SUMMARY_MARK}\n#", shown, [judge_line(report)], can_embed=True)
    return joined([*sections, _passed_over([report])], None)


def vision_sections(run: Run, links: Links) -> Iterator[Section]:
    def link_to(bundle: Bundle, path: str) -> str:
        return links.to(bundle, f"{CAPTURES}/{path}")

    shown = [_Shown(c, f" in {code(b.name)}", partial(link_to, b)) for b, c in run.captures()]
    judges = [judge_line(bundle.vision) for bundle in run.bundles if bundle.vision]
    if shown:
        yield from _sections("##", shown, judges, can_embed=not links.archives)
    yield _passed_over([bundle.vision for bundle in run.bundles if bundle.vision])


def _passed_over(reports: list[VisionReport]) -> Section:
    lines = [f"- {code(line)}" for report in reports for line in report.passed_over]
    return Section("### Passed over\n", lines)


def _sections(
    heading: str, shown: list[_Shown], judges: list[str], *, can_embed: bool
) -> Iterator[Section]:
    judged_by = ", ".join(map(code, dict.fromkeys(judges)))
    counts = f"**{count_verdicts(each.capture for each in shown)}**, judged by {judged_by}\n"
    details = [_detail(each, can_embed) for each in shown if each.capture.verdict != "PASS"]
    yield Section(f"{heading} Vision gate\n", [counts, *details])
    rows = [
        row(
            f"{_MARKS[capture.verdict]} {capture.verdict}",
            code(capture.title) + place,
            *(_outcome(capture.dimensions.get(name, Dimension())) for name in _DIMENSIONS),
            link_to(capture.png),
        )
        for capture, place, link_to in shown
    ]
    titles = ["Verdict", "Capture", *map(code, _DIMENSIONS), "Image"]
    yield Section(f"### Captures\n\n{table_head(titles)}", rows)


def _detail(shown: _Shown, can_embed: bool) -> str:
    capture, place, link_to = shown
    image = link_to(capture.marked or capture.png)
    parts = [
        f"### {_MARKS[capture.verdict]} {capture.verdict} {code(capture.title)}{place}",
        capture.expectation and f"Expected: {code(capture.expectation)}",
        block("\n".join([*capture.reasons(), *capture.console_errors[1:]])),
        f"!{image}" if can_embed and image.startswith("[") else image,
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _outcome(dimension: Dimension) -> str:
    if dimension.holds is None:
        return "not judged"
    if dimension.holds:
        return "pass"
    outcome = "**fail**" if dimension.fails_from(WARNS_FROM) else "doubt"
    return f"{outcome} {dimension.confidence:.2f}"
