"""The wording that all reports share, such as counts, reasons and rerun commands."""

import shlex
from collections import Counter
from typing import get_args

from desklane.records.cells import Proof, ProofVerdict, Result
from desklane.records.rules import Outcome, attempt_count, breach_of, earlier_attempts, outcome_of
from desklane.records.run import Job, LaneInfo, Verdict
from desklane.records.vision import count_verdicts
from desklane.text import counted, listed
from desklane.validation.bundle import Bundle
from desklane.validation.merge import Run

VERDICTS: dict[Verdict, str] = {
    "pass": "passed",
    "fail": "failed",
    "environment_error": "environment not ready",
    "invalid": "evidence invalid",
}
COUNT_ORDER: tuple[Outcome, ...] = ("delivered", "refused", "failed", "skipped")


def counts_line(run: Run) -> str:
    """Return the run's counts. A flaky cell is also delivered or refused; a job is neither."""
    counts = run.counts
    parts = [", ".join(f"{counts[outcome]} {outcome}" for outcome in COUNT_ORDER)]
    if flaky := run.flaky():
        parts.append(f"{len(flaky)} flaky")
    if run.not_run:
        parts.append(f"{run.not_run} not run")
    if any(bundle.updates_baselines for bundle in run.bundles):
        parts.append("baselines updated, not checked")
    outcomes = [job_outcome(job) for _, job in run.jobs()]
    parts += [f"{counted(outcomes.count(o), 'job')} {o}" for o in sorted(set(outcomes))]
    if captures := [capture for _, capture in run.captures()]:
        parts.append(f"captures: {count_verdicts(captures)}")
    if proofs := proof_counts(run):
        parts.append(f"proof: {proofs}")
    return "; ".join(parts)


def proof_counts(run: Run) -> str:
    """Return what --prove found, as in "3 proved, 1 vacuous", or nothing for another run."""
    found = Counter(r.proof.verdict for bundle in run.bundles for r in bundle.cells if r.proof)
    verdicts = [verdict for verdict in get_args(ProofVerdict) if found[verdict]]
    return ", ".join(f"{found[verdict]} {verdict.replace('_', ' ')}" for verdict in verdicts)


def proof_note(proof: Proof) -> str:
    """Return the verdict of --prove on one cell, with its reason."""
    verdict = "not proved" if proof.verdict == "not_run" else proof.verdict
    return f"{verdict}, as {proof.message}"


def unchecked_note(result: Result) -> str | None:
    """Name the turns that no check followed, as in "turns 3, 4 unchecked"."""
    if not (turns := result.unchecked_turns):
        return None
    return f"{'turns' if len(turns) > 1 else 'turn'} {listed(map(str, turns))} unchecked"


def why_flaky(bundle: Bundle, result: Result) -> str:
    lines = [f"it passed only on attempt {attempt_count(result)}"]
    if bundle.fails_on_flaky:
        lines[0] += ", and the lane has fail_on_flaky"
    for number, attempt in enumerate(earlier_attempts(result), start=1):
        lines.append(f"attempt {number}: {attempt.message or 'no message was kept'}")
    return "\n".join(lines)


def why_gave_up(bundle: Bundle) -> str:
    left = [result.cell_id for result in bundle.abandoned]
    cells = f"\n{counted(len(left), 'cell')} didn't run: {listed(left)}" if left else ""
    return f"{bundle.gave_up}{cells}"


def part_note(run: Run) -> str | None:
    if not (run.is_lone and (shard := run.bundles[0].shard)):
        return None
    share = f"{len(run.bundles[0].results)} of the lane's {counted(len(shard.planned), 'cell')}"
    return f"shard {shard} has {share}; only the merge of all {shard.count} stands for the lane"


def filters_of(info: LaneInfo) -> list[str]:
    filters = info.filters
    words = [
        info.updates_baselines and "--update-baselines, so no baseline was checked",
        filters.cell and f"--cell {filters.cell}",
        filters.cell_ids and f"only {listed(filters.cell_ids)}",
        filters.repeat and f"--repeat {filters.repeat}",
        filters.prove and "--prove",
        filters.pytest_arguments and f"-- {shlex.join(filters.pytest_arguments)}",
    ]
    return [word for word in words if isinstance(word, str) and word]


def run_filters(run: Run) -> list[str]:
    return list(dict.fromkeys(f for b in run.bundles if b.info for f in filters_of(b.info)))


def appearance_of(info: LaneInfo) -> str:
    theme, scale = info.theme and f"{info.theme} theme", info.scale and f"scale {info.scale}"
    return ", ".join(str(part) for part in (info.screen, info.locale, theme, scale) if part)


def why_failed(result: Result) -> str:
    """Return the result's message, with the broken rule where the message might not show it."""
    breach = breach_of(result) or ""
    is_plain = result.message and result.observed_behavior in ("error", "no_effect")
    if is_plain or (result.proof and result.message) or breach in result.message:
        return result.message
    return f"{breach}\n{result.message}".strip()


def message_of(result: Result) -> str:
    return why_failed(result) if outcome_of(result) == "failed" else result.message


def job_outcome(job: Job) -> str:
    return "passed" if job.exit_status == 0 else "failed"


def job_message(job: Job) -> str:
    if job.message or job.exit_status == 0:
        return job.message
    if job.exit_status is None:
        return "the command timed out, or never ended"
    return f"the command exited with status {job.exit_status}"


def rerun_command(bundle: Bundle, cell_id: str | None = None) -> str:
    command = ["desklane", "lane", bundle.lane]
    if cell_id and not bundle.job:
        command += ["--cell", cell_id]
    elif bundle.shard:
        command += ["--shard", str(bundle.shard)]
    if bundle.info and bundle.info.filters.prove:
        command.append("--prove")
    if bundle.info and bundle.info.ref:
        command += ["--ref", bundle.info.source_sha]
    return shlex.join([*command, "--keep-report"])
