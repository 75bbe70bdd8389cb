"""The only commands that we give GitHub's runner: folded lanes, and annotations of failures."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import NamedTuple

from desklane.records.failure import Failure
from desklane.records.rules import earlier_attempts
from desklane.report.labels import job_message, why_failed, why_flaky, why_gave_up
from desklane.report.terminal import harmless, write_line
from desklane.text import shorten
from desklane.validation.bundle import Bundle
from desklane.validation.merge import lone_lane

_MAX_MESSAGE = 4000
# GitHub drops a step's further errors, and its further warnings, without a word.
_MAX_OF_A_LEVEL = 10


def _command(name: str, text: str = "", **properties: object) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    written = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    write_line(
        f"::{name} {written}::{_escaped(text)}" if written else f"::{name}::{_escaped(text)}"
    )


def _escaped(text: str) -> str:
    return shorten(harmless(text), _MAX_MESSAGE).replace("%", "%25").replace("\n", "%0A")


@contextmanager
def folded(title: str) -> Iterator[None]:
    _command("group", title)
    try:
        yield
    finally:
        _command("endgroup")


class _Annotation(NamedTuple):
    title: str
    message: str
    level: str = "error"
    failure: Failure | None = None


def annotate(bundles: Sequence[Bundle], project_folder: PurePosixPath) -> None:
    """Annotate all the lanes of a step at once, since they share GitHub's limit.

    `project_folder` is where the project lies in its repository.
    """
    # What stopped a lane comes first: it is often why the cells failed.
    annotations = [each for of in (_of_lane, _of_cells) for b in bundles for each in of(b)]
    for level in ("error", "warning"):
        for title, message, _, failure in _within_limit(annotations, level):
            source = failure.source if failure else None
            place = {"file": project_folder / source.path, "line": source.line} if source else {}
            _command(level, message, **place, title=title)


def _within_limit(annotations: list[_Annotation], level: str) -> list[_Annotation]:
    """Return those of the level. If there are too many, the last names all that are left out."""
    wanted = [annotation for annotation in annotations if annotation.level == level]
    if len(wanted) <= _MAX_OF_A_LEVEL:
        return wanted
    kept, cut = wanted[: _MAX_OF_A_LEVEL - 1], wanted[_MAX_OF_A_LEVEL - 1 :]
    why = f"GitHub keeps {_MAX_OF_A_LEVEL} {level}s a step. The summary and the report have these:"
    message = "\n".join([why, *(annotation.title for annotation in cut)])
    return [*kept, _Annotation(f"{len(cut)} more {level}s", message, level)]


def _of_lane(bundle: Bundle) -> Iterator[_Annotation]:
    lane = f"lane {bundle.name}"
    if bundle.environment_error:
        yield _Annotation(f"{lane} is not ready", bundle.environment_error)
    if bundle.gave_up:
        yield _Annotation(f"{lane} gave up", why_gave_up(bundle))
    if bundle.job and bundle.job.exit_status != 0:
        yield _Annotation(f"the job of {lane} failed", job_message(bundle.job))
    if bundle.problems:
        yield _Annotation(f"{lane} has invalid evidence", "\n".join(map(str, bundle.problems)))


def _of_cells(bundle: Bundle) -> Iterator[_Annotation]:
    for _, result in lone_lane(bundle).failures():
        yield _Annotation(f"{result.cell_id} failed", why_failed(result), failure=result.failure)
    for result in bundle.flaky:
        level = "error" if bundle.fails_on_flaky else "warning"
        first = next((attempt.failure for attempt in earlier_attempts(result)), None)
        yield _Annotation(f"{result.cell_id} is flaky", why_flaky(bundle, result), level, first)
    for capture in bundle.captures:
        if reasons := "\n".join(capture.reasons()):
            title = f"capture {capture.title}: {capture.verdict}"
            yield _Annotation(title, reasons, "error" if capture.is_red else "warning")
