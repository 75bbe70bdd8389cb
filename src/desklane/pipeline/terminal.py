"""What a person sees while a run goes on, and when it is over."""

import contextlib
import os
import re
import shlex
import sys
from pathlib import Path
from typing import TextIO

from rich.console import Console

from desklane.errors import DesklaneError, Interrupted
from desklane.records.cells import Result
from desklane.records.rules import outcome_of
from desklane.redaction import redact
from desklane.report.formatting import FORMATS, envelope, formatted
from desklane.report.merge import Run, rerun_command, why_failed
from desklane.report.summary import VERDICTS, counts_line
from desklane.text import listed, printable, shorten

_STYLES = {"delivered": "green", "refused": "green", "failed": "red", "skipped": "yellow"}


def harmless(text: str) -> str:
    """GitHub's runner obeys a line that starts with `::`, and `##[` anywhere in one."""
    return re.sub(r"^(\s*)::", r"\1\\::", printable(redact(text)), flags=re.M).replace(
        "##[", "##\\["
    )


def say(text: str = "", style: str | None = None, *, to_stderr: bool = False) -> None:
    stream = sys.stderr if to_stderr else sys.stdout
    encoding = stream.encoding or "ascii"
    text = harmless(text).encode(encoding, "backslashreplace").decode(encoding)
    console = Console(file=stream, markup=False, emoji=False, highlight=False, soft_wrap=True)
    with console.capture() as captured:
        console.print(text, style=style)
    _write(stream, captured.get())


def write_line(text: str) -> None:
    """For text that is made safe already."""
    encoding = sys.stdout.encoding or "ascii"
    _write(sys.stdout, text.encode(encoding, "backslashreplace").decode(encoding) + "\n")


def _write(stream: TextIO, text: str) -> None:
    try:
        print(text, end="", file=stream, flush=True)
    except BrokenPipeError:
        # The reader left, as `| head` does. The run goes on to its report.
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def say_error(error: DesklaneError | Interrupted, format: str) -> None:
    """A program that asked for JSON or YAML gets its errors so too, on stdout."""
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
    outcome = outcome_of(result)
    progress = f"[{done:>{len(str(total))}}/{total}]"
    seconds = f"{result.duration_ms / 1000:.1f} s"
    first_line = result.message.partition("\n")[0]
    reason = f": {shorten(first_line, 160)}" if first_line else ""
    say(f"  {progress} {outcome:<9} {result.cell_id} ({seconds}){reason}", _STYLES[outcome])


def say_verdict(run: Run, report: Path | None) -> None:
    """Everything that is wrong, how to see it again, and where the report is."""
    for bundle, result in run.failures():
        say(f"\nFAILED {result.cell_id} in lane {bundle.lane}", "bold red")
        say(indented(why_failed(result)))
        if result.evidence.screenshot:
            say(f"    screenshot: {shown(bundle.folder / result.evidence.screenshot)}")
        if result.evidence.video:
            say(f"    video: {shown(bundle.folder / result.evidence.video)}")
        if bundle.info:
            say(f"    rerun: {shlex.join(rerun_command(bundle, result.cell_id))}")
    for bundle in run.bundles:
        if bundle.environment_error:
            say(f"\nNOT READY lane {bundle.lane}", "bold red")
            say(indented(bundle.environment_error))
        if bundle.problems:
            say(f"\nINVALID lane {bundle.lane}", "bold red")
            say(indented("\n".join(map(str, bundle.problems))))
        if bundle.info and (bundle.environment_error or bundle.problems):
            say(f"    rerun: {shlex.join(rerun_command(bundle))}")
    if run.problems:
        say("\nINVALID run", "bold red")
        say(indented("\n".join(map(str, run.problems))))
    style = "bold green" if run.verdict == "pass" else "bold red"
    say(f"\n{run.title}: {VERDICTS[run.verdict]} ({counts_line(run.counts)})", style)
    say(f"commit: {run.sha or 'unknown'}")
    if run.dirty:
        say(f"dirty tree: {listed(run.dirty_paths)}", "yellow")
    if run.diagnostic:
        say("diagnostic run: it doesn't stand for the whole matrix", "yellow")
    if report:
        say(f"report: {shown(report)}")
