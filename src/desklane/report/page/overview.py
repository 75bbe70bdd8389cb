"""What the page knows from the start: the run, its lanes, and a line for each cell."""

import shlex

from desklane.records.cells import Result
from desklane.records.rules import outcome_of
from desklane.records.verdict import Problem
from desklane.report.bundle import Bundle
from desklane.report.evidence import EvidenceFinder
from desklane.report.links import Links, omission_note
from desklane.report.merge import Run, rerun_command
from desklane.report.page.cell import Data, message_of
from desklane.report.summary import VERDICTS
from desklane.text import shorten

_MAX_MESSAGE = 1000


def run_data(run: Run, links: Links) -> Data:
    infos = [bundle.info for bundle in run.bundles if bundle.info]
    problems = [_problem(None, problem) for problem in run.problems]
    problems += [_problem(b.lane, problem) for b in run.bundles for problem in b.problems]
    return {
        "title": run.title,
        "sha": run.sha,
        "verdict": run.verdict,
        "verdicts": VERDICTS,
        "dirtyPaths": run.dirty_paths if run.dirty else None,
        "diagnostic": run.diagnostic,
        "filters": [info.filters.cell for info in infos if info.filters.cell],
        "omission": omission_note(len(links.omitted)) if links.omitted else None,
        "problems": problems,
        "lanes": [_lane(bundle, EvidenceFinder(bundle, links)) for bundle in run.bundles],
        "missingLanes": run.missing_lanes,
    }


def cell_line(bundle: Bundle, result: Result) -> Data:
    return {
        "id": result.cell_id,
        "lane": bundle.lane,
        "outcome": outcome_of(result),
        "toolkit": result.toolkit,
        "harness": result.harness,
        "action": result.action,
        "targeting": result.targeting,
        "delivery": result.delivery,
        "route": result.driver_route,
        "refusal": result.refusal_code,
        "nodeId": result.node_id,
        "ms": result.duration_ms,
        "attempts": 1 + sum(a.evidence != result.evidence for a in result.attempts or []),
        "message": shorten(message_of(result), _MAX_MESSAGE),
    }


def _problem(lane: str | None, problem: Problem) -> Data:
    message = shorten(problem.message, _MAX_MESSAGE)
    return {"lane": lane, "cell": problem.cell_id, "code": problem.code, "message": message}


def _lane(bundle: Bundle, finder: EvidenceFinder) -> Data:
    record, info = bundle.environment, bundle.info
    logs = {name: finder.file(name) for name in finder.names_in("") if name.endswith(".log")}
    return {
        "name": bundle.lane,
        "verdict": bundle.verdict,
        "counts": bundle.counts,
        "desktop": record and f"{record.platform}/{record.display_server}",
        "screen": info and info.screen,
        "preflight": record and f"{record.status}, {record.duration_ms / 1000:.1f} s",
        "error": bundle.environment_error,
        "versions": info.versions if info else {},
        "rerun": shlex.join(rerun_command(bundle)) if info else None,
        "logs": {name: found.url for name, found in logs.items() if found},
    }
