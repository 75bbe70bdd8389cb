"""The only commands that we give GitHub's runner: folded lanes, and annotations of failures."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from desklane.pipeline.terminal import harmless, write_line
from desklane.records.attempts import earlier_attempts
from desklane.records.failure import Failure
from desklane.report.bundle import Bundle
from desklane.report.jobs import job_message
from desklane.report.labels import why_flaky, why_gave_up
from desklane.report.merge import lone_lane, why_failed
from desklane.text import shorten

_MAX_MESSAGE = 4000


def _command(name: str, text: str = "", **properties: object) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    written = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    write_line(f"::{name}{' ' * bool(written)}{written}::{_escaped(text)}")


def _escaped(text: str) -> str:
    return shorten(harmless(text), _MAX_MESSAGE).replace("%", "%25").replace("\n", "%0A")


@contextmanager
def folded(title: str) -> Iterator[None]:
    _command("group", title)
    try:
        yield
    finally:
        _command("endgroup")


def annotate(bundle: Bundle, project_folder: PurePosixPath) -> None:
    """`project_folder` is where the project lies in its repository."""

    def place(failure: Failure | None) -> dict[str, object]:
        source = failure.source if failure else None
        return {"file": project_folder / source.path, "line": source.line} if source else {}

    for _, result in lone_lane(bundle).failures():
        title = f"{result.cell_id} failed"
        _command("error", why_failed(result), **place(result.failure), title=title)
    for result in bundle.flaky:
        level = "error" if bundle.fails_on_flaky else "warning"
        first = next((attempt.failure for attempt in earlier_attempts(result)), None)
        _command(
            level, why_flaky(bundle, result), **place(first), title=f"{result.cell_id} is flaky"
        )
    for capture in bundle.captures:
        if reasons := "\n".join(capture.reasons()):
            title = f"capture {capture.title}: {capture.verdict}"
            _command("error" if capture.is_red else "warning", reasons, title=title)
    lane = f"lane {bundle.name}"
    if bundle.job and bundle.job.exit_status != 0:
        _command("error", job_message(bundle.job), title=f"the job of {lane} failed")
    if bundle.environment_error:
        _command("error", bundle.environment_error, title=f"{lane} is not ready")
    if bundle.gave_up:
        _command("error", why_gave_up(bundle), title=f"{lane} gave up")
    if bundle.problems:
        problems = "\n".join(map(str, bundle.problems))
        _command("error", problems, title=f"{lane} has invalid evidence")
