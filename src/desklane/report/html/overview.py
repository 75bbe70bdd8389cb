"""What the page knows from the start: the run, its lanes, and a line for each cell."""

import shlex

import msgspec

from desklane.records.attempts import attempt_count, is_flaky, total_duration_ms
from desklane.records.cells import Result
from desklane.records.rules import outcome_of
from desklane.records.run import Job
from desklane.records.verdict import Problem
from desklane.records.vision import CAPTURES, JudgedCapture
from desklane.report import labels
from desklane.report.html.cell import FAILED_LOG_BYTES, Data, head_and_tail, message_of
from desklane.report.links import EvidenceFinder, Links, omission_note
from desklane.report.markdown.vision import judge_line
from desklane.report.steps import steps_line
from desklane.text import shorten
from desklane.validation.bundle import Bundle
from desklane.validation.command_job import job_message, job_outcome
from desklane.validation.merge import Run, rerun_command

_MAX_MESSAGE = 1000


def run_data(run: Run, links: Links) -> Data:
    problems = [_problem(None, problem) for problem in run.problems]
    problems += [_problem(b.label, problem) for b in run.bundles for problem in b.problems]
    return {
        "title": run.title,
        "sha": run.sha,
        "verdict": run.verdict,
        "verdicts": labels.VERDICTS,
        "dirtyPaths": run.dirty_paths if run.dirty else None,
        "diagnostic": run.diagnostic,
        "filters": labels.run_filters(run),
        "part": labels.part_note(run),
        "omission": omission_note(len(links.omitted)) if links.omitted else None,
        "steps": steps_line(run),
        "proofs": labels.proof_counts(run),
        "problems": problems,
        "lanes": [_lane(bundle, EvidenceFinder(bundle, links)) for bundle in run.bundles],
        "missingLanes": run.missing_lanes,
        "captures": [_capture(b, each, EvidenceFinder(b, links)) for b, each in run.captures()],
    }


def _capture(bundle: Bundle, capture: JudgedCapture, finder: EvidenceFinder) -> Data:
    image = finder.file(f"{CAPTURES}/{capture.png}")
    return {
        "title": capture.title,
        "lane": bundle.lane,
        "cell": capture.cell_id,
        "verdict": capture.verdict,
        "expectation": capture.expectation,
        "image": {"url": image.url} if image else {"why": f"{capture.png} is not in the bundle"},
        "dimensions": msgspec.to_builtins(capture.dimensions),
        "faults": list(capture.faults()),
        "error": capture.error,
        "consoleErrors": capture.console_errors,
        "networkFailures": capture.network_failures,
    }


def cell_line(bundle: Bundle, result: Result) -> Data:
    message = labels.why_flaky(bundle, result) if is_flaky(result) else message_of(result)
    return {
        "id": result.cell_id,
        "lane": bundle.label,
        "outcome": outcome_of(result),
        "toolkit": result.toolkit,
        "harness": result.harness,
        "action": result.action,
        "targeting": result.targeting,
        "delivery": result.delivery,
        "route": result.driver_route,
        "refusal": result.refusal_code,
        "nodeId": result.node_id,
        "ms": total_duration_ms(result),
        "unchecked": labels.unchecked_note(result),
        "appErrors": len(result.app_errors or []),
        "proof": result.proof and result.proof.verdict,
        "attempts": attempt_count(result),
        "flaky": is_flaky(result),
        "message": shorten(message, _MAX_MESSAGE),
    }


def _problem(lane: str | None, problem: Problem) -> Data:
    message = shorten(problem.message, _MAX_MESSAGE)
    return {"lane": lane, "cell": problem.cell_id, "code": problem.code, "message": message}


def _lane(bundle: Bundle, finder: EvidenceFinder) -> Data:
    record, info = bundle.environment, bundle.info
    logs = {name: finder.file(name) for name in finder.names_in("") if name.endswith(".log")}
    return {
        "name": bundle.label,
        "title": bundle.name,
        "verdict": bundle.verdict,
        "counts": bundle.counts,
        "desktop": record and f"{record.platform}/{record.display_server}",
        "look": info and labels.appearance_of(info),
        "preflight": record and f"{record.status}, {record.duration_ms / 1000:.1f} s",
        "error": bundle.environment_error,
        "gaveUp": labels.why_gave_up(bundle) if bundle.gave_up else None,
        "failsOnFlaky": bundle.fails_on_flaky and bool(bundle.flaky),
        "job": bundle.job and _job(bundle.job, finder),
        "judge": bundle.vision and judge_line(bundle.vision),
        "versions": info.versions if info else {},
        "rerun": shlex.join(rerun_command(bundle)) if info else None,
        "logs": {name: found.url for name, found in logs.items() if found},
    }


def _job(job: Job, finder: EvidenceFinder) -> Data:
    log, video = finder.file(job.log), finder.file(job.video)
    return {
        "command": shlex.join(job.command),
        "outcome": job_outcome(job),
        "message": shorten(job_message(job), _MAX_MESSAGE),
        "ms": job.duration_ms,
        "hasRecords": job.has_records,
        "log": log and {"url": log.url, "text": head_and_tail(log, FAILED_LOG_BYTES)},
        "video": {"url": video.url} if video else {"why": "the bundle holds none"},
    }
