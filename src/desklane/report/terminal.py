"""Prints what a person sees while a run goes on, and when it is over."""

import contextlib
import os
import re
import shlex
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ParamSpec, TextIO

from desklane.errors import DesklaneError, Interrupted
from desklane.records.cells import Evidence, Result
from desklane.records.rules import attempt_count, earlier_attempts, is_flaky, outcome_of
from desklane.records.run import Job
from desklane.records.vision import CAPTURES, JudgedCapture
from desklane.redaction import redact
from desklane.report import labels
from desklane.report.formatting import FORMATS, envelope, formatted
from desklane.report.labels import job_message, job_outcome, rerun_command, why_failed, why_flaky
from desklane.report.links import partial_video
from desklane.report.steps import steps_line
from desklane.text import counted, listed, printable, shorten
from desklane.validation.bundle import Bundle
from desklane.validation.merge import Run

_MOST_APP_ERRORS = 5
_STYLES = {
    "delivered": "green",
    "refused": "green",
    "failed": "red",
    "skipped": "yellow",
    "flaky": "yellow",
}
Arguments = ParamSpec("Arguments")


def harmless(text: str) -> str:
    """Mask secrets, and escape control codes and the `::` and `##[` that GitHub's runner obeys."""
    text = printable(redact(text)).replace("##[", "##\\[")
    return re.sub(r"^(\s*)::", r"\1\\::", text, flags=re.M)


def say(text: str = "", style: str | None = None, *, to_stderr: bool = False) -> None:
    stream = sys.stderr if to_stderr else sys.stdout
    text = harmless(text)
    may_colour = stream.isatty() or "FORCE_COLOR" in os.environ or "TTY_COMPATIBLE" in os.environ
    _write(stream, _styled(stream, text, style) if style and may_colour else f"{text}\n")


def _styled(stream: TextIO, text: str, style: str) -> str:
    from rich.console import Console

    console = Console(file=stream, markup=False, emoji=False, highlight=False, soft_wrap=True)
    with console.capture() as captured:
        console.print(text, style=style)
    return captured.get()


def write_line(text: str) -> None:
    """Print text that has been made harmless already."""
    _write(sys.stdout, f"{text}\n")


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "ascii"
    text = text.encode(encoding, "backslashreplace").decode(encoding)
    try:
        print(text, end="", file=stream, flush=True)
    except BrokenPipeError:
        # The reader left, as `| head` does. The run goes on to its report.
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def say_error(error: DesklaneError | Interrupted, format: str) -> None:
    """Print an error. A program that asked for JSON or YAML gets it in that format, on stdout."""
    if format in FORMATS and isinstance(error, DesklaneError):
        write_line(formatted(envelope(error), format))
    else:
        say(f"desklane: {error}", "red", to_stderr=True)


def shown(path: Path) -> str:
    with contextlib.suppress(ValueError):
        return str(path.relative_to(Path.cwd()))
    return str(path)


def indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.split("\n"))


def say_result(result: Result, done: int, total: int) -> None:
    outcome = "flaky" if is_flaky(result) else outcome_of(result)
    progress = f"[{done:>{len(str(total))}}/{total}]"
    tries = f", attempt {attempt_count(result)}" if earlier_attempts(result) else ""
    line = f"  {progress} {outcome:<9} {_briefly(result, tries)}"
    if result.proof and outcome != "failed":
        line += f": {labels.proof_note(result.proof)}"
    say(line, _STYLES[outcome])


def say_experiment(result: Result, action: str) -> None:
    """Say that a cell has passed under --prove, and will run again without the action."""
    say(f"  passed {_briefly(result, '')}; it will run again without {shorten(action, 160)}")


def say_retry(result: Result, attempt: int, attempts: int) -> None:
    """Say that attempt number `attempt` of at most `attempts` has failed, with `result`."""
    say(f"  retrying {_briefly(result, f', attempt {attempt} of {attempts} failed')}", "yellow")


def _briefly(result: Result, note: str) -> str:
    first_line = result.message.partition("\n")[0]
    reason = f": {shorten(first_line, 160)}" if first_line else ""
    return f"{result.cell_id} ({result.duration_ms / 1000:.1f} s{note}){reason}"


def _say_block(title: str, text: str, style: str = "bold red") -> None:
    say(f"\n{title}", style)
    say(indented(text))


def _say_evidence(bundle: Bundle, evidence: Evidence, suffix: str = "") -> None:
    paths = {
        "screenshot": evidence.screenshot,
        "video": evidence.video,
        "partial video": partial_video(bundle, evidence),
    }
    for kind, path in paths.items():
        if path:
            say(f"    {kind}{suffix}: {shown(bundle.folder / path)}")


def _say_app_errors(run: Run) -> None:
    errors = list(run.app_errors().items())
    for error, cell_ids in errors[:_MOST_APP_ERRORS]:
        _say_block(f"APP ERROR in {listed(cell_ids)}", error, "bold yellow")
    if more := len(errors[_MOST_APP_ERRORS:]):
        say(f"\nthe report has {counted(more, 'more app error')}", "yellow")


def _say_cells(run: Run) -> None:
    for bundle, result in run.flaky():
        style = "bold red" if bundle.fails_on_flaky else "bold yellow"
        _say_block(
            f"FLAKY {result.cell_id} in lane {bundle.name}", why_flaky(bundle, result), style
        )
        for number, attempt in enumerate(earlier_attempts(result), start=1):
            _say_evidence(bundle, attempt.evidence, f" of attempt {number}")
    for bundle, result in run.failures():
        tries = f", after {attempt_count(result)} attempts" if earlier_attempts(result) else ""
        title = result.proof.verdict.upper() if result.proof else "FAILED"
        _say_block(f"{title} {result.cell_id} in lane {bundle.name}{tries}", why_failed(result))
        _say_evidence(bundle, result.evidence)
        if bundle.info:
            say(f"    rerun: {rerun_command(bundle, result.cell_id)}")


def say_capture(capture: JudgedCapture, folder: Path, place: str = "") -> None:
    style = {"PASS": "green", "WARN": "yellow"}.get(capture.verdict, "bold red")
    say(f"{capture.verdict} {capture.title}{place}", style)
    if capture.verdict != "PASS":
        say(indented("\n".join(capture.reasons())))
        say(f"    image: {shown(folder / (capture.marked or capture.png))}")


def _say_job(bundle: Bundle, job: Job) -> None:
    title = f"JOB {job_outcome(job).upper()} in lane {bundle.name}: {shlex.join(job.command)}"
    say(f"\n{title}", "green" if job.exit_status == 0 else "bold red")
    if message := job_message(job):
        say(indented(message))
    if job.log:
        say(f"    log: {shown(bundle.folder / job.log)}")
    _say_evidence(bundle, Evidence(video=job.video, trajectory=job.trajectory))
    if job.exit_status != 0:
        say(f"    rerun: {rerun_command(bundle)}")


def say_verdict(run: Run, report: Path | None) -> None:
    """Print everything that is wrong, how to see it again, and where the report is."""
    _say_app_errors(run)
    _say_cells(run)
    for bundle, capture in run.captures():
        if capture.verdict != "PASS":
            say()
            say_capture(capture, bundle.folder / CAPTURES, f", a capture in lane {bundle.name}")
    for bundle, job in run.jobs():
        _say_job(bundle, job)
    for bundle in run.bundles:
        if bundle.environment_error:
            _say_block(f"NOT READY lane {bundle.name}", bundle.environment_error)
        if bundle.gave_up:
            _say_block(f"GAVE UP lane {bundle.name}", labels.why_gave_up(bundle))
        if bundle.problems:
            _say_block(f"INVALID lane {bundle.name}", "\n".join(map(str, bundle.problems)))
        if bundle.info and (bundle.environment_error or bundle.gave_up or bundle.problems):
            say(f"    rerun: {rerun_command(bundle)}")
    if run.problems:
        _say_block("INVALID run", "\n".join(map(str, run.problems)))
    style = "bold green" if run.verdict == "pass" else "bold red"
    say(f"\n{run.title}: {labels.VERDICTS[run.verdict]} ({labels.counts_line(run)})", style)
    say(f"commit: {run.sha or 'unknown'}")
    if steps := steps_line(run):
        say(steps)
    if run.dirty:
        say(f"dirty tree: {listed(run.dirty_paths)}", "yellow")
    if run.diagnostic:
        filters = f" ({listed(found)})" if (found := labels.run_filters(run)) else ""
        say(f"diagnostic run: it doesn't stand for the whole matrix{filters}", "yellow")
    if note := labels.part_note(run):
        say(f"only a part: {note}", "yellow")
    if report:
        say(f"report: {shown(report)}")


class OutputBuffer:
    """Holds a lane's lines back until those of the lanes before it have been printed."""

    def __init__(self) -> None:
        self._held: list[Callable[[], object]] | None = []
        self._lock = threading.Lock()

    def __call__(
        self, show: Callable[Arguments, object], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        """Call a function that prints, now or on `release`."""
        with self._lock:
            if self._held is None:
                show(*args, **kwargs)
            else:
                self._held.append(partial(show, *args, **kwargs))

    def release(self) -> None:
        """Print what was held back, and from now on print at once."""
        with self._lock:
            held, self._held = self._held or [], None
            for show in held:
                show()
