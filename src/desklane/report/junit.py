"""junit.xml: a suite for each lane, a case for each cell, and an error for all else that is red."""

import re
import shlex
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from desklane.records.cells import Result
from desklane.records.failure import Failure
from desklane.records.rules import (
    attempt_count,
    earlier_attempts,
    is_flaky,
    outcome_of,
    total_duration_ms,
)
from desklane.records.run import PREFLIGHT_LOG, SUMMARY_MARK, Job, Problem
from desklane.records.vision import CAPTURES, JudgedCapture
from desklane.report import labels
from desklane.report.links import EvidenceFinder, Links, diff_images, omission_note, partial_video
from desklane.report.steps import step_properties
from desklane.text import printable, shorten
from desklane.validation.bundle import Bundle
from desklane.validation.merge import Run

# Far below the 10 MB at which libxml2 refuses a text.
_MAX_TEXT = 100_000
_MAX_ATTRIBUTE = 1000


def render_junit(run: Run, links: Links) -> str:
    root = Element("testsuites", name=_legal(run.title))
    for bundle in run.bundles:
        _add_lane(root, bundle, links)
    if run.problems or not run.bundles:
        # No lane can have this name.
        suite = _add(root, "testsuite", name="(run)")
        for problem in run.problems or [Problem("no_bundles", None, "there is no bundle")]:
            _add_error_case(suite, problem.message, problem.code, problem.message)
    for counted in (*root, root):
        _count(counted)
    indent(root)
    body = tostring(root, encoding="unicode")
    # The same XML, but GitHub's runner finds no command in it when a step prints it.
    body = re.sub(r"^([^\S\n]*)::", r"\1&#58;:", body, flags=re.M).replace("##[", "#&#35;[")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{SUMMARY_MARK}\n{body}\n'


def _add_lane(root: Element, bundle: Bundle, links: Links) -> None:
    suite, finder = _add(root, "testsuite", name=bundle.name), EvidenceFinder(bundle, links)
    omitted = sum(links.omits(bundle, result) for result in bundle.results)
    _add_properties(
        suite,
        source_sha=bundle.sha,
        platform=bundle.platform,
        verdict=bundle.verdict,
        shard=str(bundle.shard) if bundle.shard else None,
        look=labels.appearance_of(bundle.info) if bundle.info else None,
        filters=", ".join(labels.filters_of(bundle.info)) if bundle.info else None,
        dirty="true" if bundle.info and bundle.info.dirty else None,
        diagnostic="true" if bundle.info and bundle.info.diagnostic else None,
        omitted=omission_note(omitted) if omitted else None,
    )
    if message := bundle.environment_error:
        case = _add_error_case(suite, "(environment)", "environment_error", message)
        _attach(case, _paths(finder, log=PREFLIGHT_LOG))
    if bundle.gave_up:
        _add_error_case(suite, "(environment)", "environment_error", labels.why_gave_up(bundle))
    if bundle.job:
        _add_job(suite, bundle.job, finder)
    unplaced: dict[str | None, list[Problem]] = {}
    for problem in bundle.problems:
        unplaced.setdefault(problem.cell_id, []).append(problem)
    for result in bundle.cells:
        case = _add_cell(suite, bundle, result, finder, is_omitted=links.omits(bundle, result))
        # A case has one outcome, so the problems of a failed cell get a case of their own.
        is_red = case.find("failure") is not None or case.find("error") is not None
        if not is_red and (problems := unplaced.pop(result.cell_id, None)):
            for skipped in case.findall("skipped"):
                case.remove(skipped)
            case.insert(1, _outcome("error", "invalid_evidence", _lines(problems)))
    for capture in bundle.captures:
        _add_capture(suite, capture, finder)
    if rest := [problem for problems in unplaced.values() for problem in problems]:
        _add_error_case(suite, "(evidence)", "invalid_evidence", _lines(rest))


def _add_capture(suite: Element, capture: JudgedCapture, finder: EvidenceFinder) -> None:
    name, reasons = f"(capture) {capture.png}", "\n".join(capture.reasons())
    case = _add(suite, "testcase", classname=suite.get("name"), name=name, time="0")
    paths = _paths(finder, screenshot=f"{CAPTURES}/{capture.marked or capture.png}")
    _add_properties(case, verdict=capture.verdict, cell=capture.cell_id, reasons=reasons, **paths)
    if capture.is_red:
        tag = "failure" if capture.verdict == "FAIL" else "error"
        case.append(_outcome(tag, "vision", reasons))
    _attach(case, paths)


def _add_job(suite: Element, job: Job, finder: EvidenceFinder) -> None:
    time = f"{job.duration_ms / 1000:.3f}"
    case = _add(suite, "testcase", classname=suite.get("name"), name="(job)", time=time)
    paths = _paths(finder, log=job.log, video=job.video, trajectory=job.trajectory)
    status = None if job.exit_status is None else str(job.exit_status)
    _add_properties(case, command=shlex.join(job.command), exit_status=status, **paths)
    if job.exit_status != 0:
        case.append(_outcome("failure", "job", labels.job_message(job)))
    _attach(case, paths)


def _add_cell(
    suite: Element, bundle: Bundle, result: Result, finder: EvidenceFinder, *, is_omitted: bool
) -> Element:
    outcome, failure = outcome_of(result), result.failure or Failure()
    source = result.proof.source if result.proof and outcome == "failed" else failure.source
    case = _add(
        suite,
        "testcase",
        classname=bundle.label,
        name=result.cell_id,
        time=f"{total_duration_ms(result) / 1000:.3f}",
        file=source.path if source else result.node_id and result.node_id.partition("::")[0],
        line=str(source.line) if source else None,
    )
    paths = {} if is_omitted else _evidence_paths(bundle, result, finder)
    rerun = labels.rerun_command(bundle, result.cell_id)
    _add_properties(
        case,
        outcome=outcome,
        toolkit=result.toolkit,
        driver_route=result.driver_route,
        refusal_code=result.refusal_code,
        node_id=result.node_id,
        attempts=str(attempt_count(result)) if result.attempts else None,
        flaky="true" if is_flaky(result) else None,
        unchecked_turns=", ".join(map(str, result.unchecked_turns or [])),
        proof=result.proof.verdict if result.proof else None,
        app_errors="\n".join(result.app_errors or []),
        rerun=rerun if bundle.info and outcome == "failed" else None,
        recording="left out of this upload" if is_omitted else None,
        **step_properties(result.steps),
        **paths,
    )
    if result.test_status == "environment_error":
        case.append(_outcome("error", "environment_error", labels.why_failed(result)))
    elif outcome == "failed":
        case.append(_outcome("failure", result.observed_behavior, labels.why_failed(result)))
    elif outcome == "skipped":
        _add(case, "skipped", message=result.message)
    elif bundle.fails_on_flaky and is_flaky(result):
        case.append(_outcome("failure", "flaky", labels.why_flaky(bundle, result)))
    # Maven Surefire's names for a failed try, which count as no failure of the case.
    tag = "flakyFailure" if is_flaky(result) else "rerunFailure"
    for attempt in earlier_attempts(result):
        first_line = attempt.message.strip().partition("\n")[0]
        tried = _add(case, tag, type=attempt.observed_behavior or "error", message=first_line)
        _add(tried, "stackTrace").text = _legal(attempt.message, _MAX_TEXT)
    _attach(case, paths)
    return case


def _evidence_paths(bundle: Bundle, result: Result, finder: EvidenceFinder) -> dict[str, str]:
    evidence, failure = result.evidence, result.failure or Failure()
    return _paths(
        finder,
        # GitLab shows only the first attachment, and only an image.
        screenshot=failure.screenshot_path or evidence.screenshot,
        diff=next(iter(diff_images(bundle, evidence)), None) if result.failure else None,
        video=evidence.video,
        partial_video=partial_video(bundle, evidence),
        trajectory=evidence.trajectory,
        widget_state=failure.widget_state_path,
        test_log=failure.logs.test,
        driver_log=failure.logs.driver,
        app_log=failure.logs.app or evidence.log,
    )


def _paths(finder: EvidenceFinder, **written: str | None) -> dict[str, str]:
    return {kind: found.path for kind, path in written.items() if (found := finder.file(path))}


def _attach(case: Element, paths: dict[str, str]) -> None:
    """Attach files. Readers fetch whatever system-out names, so no message or log goes in it."""
    plain = [path for path in paths.values() if path.isprintable() and "]]" not in path]
    if plain:
        SubElement(case, "system-out").text = "".join(f"\n[[ATTACHMENT|{p}]]" for p in plain) + "\n"


def _add_error_case(suite: Element, name: str, kind: str, text: str) -> Element:
    case = _add(suite, "testcase", classname=suite.get("name"), name=name, time="0")
    case.append(_outcome("error", kind, text))
    return case


def _outcome(tag: str, kind: str, text: str) -> Element:
    element = Element(tag, type=kind, message=_legal(text.strip().partition("\n")[0]))
    element.text = _legal(text, _MAX_TEXT)
    return element


def _lines(problems: list[Problem]) -> str:
    return "\n".join(f"{problem.code}: {problem}" for problem in problems)


def _add_properties(parent: Element, /, **values: str | None) -> None:
    properties = SubElement(parent, "properties")
    for name, value in values.items():
        if value:
            _add(properties, "property", name=name, value=value)


def _add(parent: Element, tag: str, **attributes: str | None) -> Element:
    return SubElement(parent, tag, {k: _legal(v) for k, v in attributes.items() if v is not None})


def _legal(text: str, limit: int = _MAX_ATTRIBUTE) -> str:
    """Shorten the text, and escape the characters that XML 1.0 has no way to write."""
    return printable(shorten(text, limit)).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")


def _count(parent: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for name, tag in tags.items():
        parent.set(name, str(len(parent.findall(f".//{tag}"))))
    seconds = sum(float(case.attrib["time"]) for case in parent.iter("testcase"))
    parent.set("time", f"{seconds:.3f}")
