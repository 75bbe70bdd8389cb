"""The vision gate: at the end of a lane, and on any folder for `judge`."""

import json
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from desklane.config.find import find_config
from desklane.config.judges import ModelConfig, VisionConfig
from desklane.config.load import load_project
from desklane.errors import NotReadyError, UsageError
from desklane.evidence.captures import set_aside_superseded
from desklane.evidence.scrubbing import scrub
from desklane.pipeline.terminal import say, say_capture, shown
from desklane.records.jsonfiles import replace_file
from desklane.records.verdict import EXIT_CODES
from desklane.records.vision import (
    CAPTURES,
    VISION_REPORT,
    VISION_SUMMARY,
    JudgedCapture,
    VisionReport,
    tally,
    verdict_of,
)
from desklane.report.vision import judge_line, render_vision_report
from desklane.system.folders import as_typed
from desklane.text import counted, suggest
from desklane.vision.folder import Capture, captures_in, captures_of_manifest
from desklane.vision.gate import judging, open_judge
from desklane.vision.marks import mark_regions
from desklane.vision.protocol import Judge

if TYPE_CHECKING:
    from desklane.pipeline.lane import Lane


def gate_lane(lane: "Lane") -> Generator[None]:
    """Yields wherever it would wait."""
    folder, vision = lane.folder / CAPTURES, lane.project.vision
    if not folder.is_dir() or folder.is_symlink():
        return
    set_aside_superseded(lane.folder)
    # Before the verdicts, which are of these very bytes, and before a model is told of them.
    scrub(folder)
    try:
        captures = captures_in(folder)
    except UsageError as error:
        lane.info.errors.append(str(error))
        return
    lane.info.gated_captures = len(captures)
    if not captures:
        return
    judge = _judge_or_why_not(model := vision.model_among(lane.project.model))
    with judging(captures, judge, vision.ignore_console) as futures:
        while not all(future.done() for future in futures):
            yield
    report = _write_report(folder, [future.result() for future in futures], judge, model)
    lane.voice(say, f"  judged {counted(len(captures), 'capture')}: {tally(report.captures)}")


def judge_folder(directory: str, model_flags: dict[str, str], ignored: Sequence[str]) -> int:
    """A config is not needed. If there is one, it counts where no flag says otherwise."""
    if not all(piece.strip() for piece in ignored):
        raise UsageError("an empty --ignore-console would ignore every error; give some text")
    project = load_project(Path.cwd()) if find_config(Path.cwd()) else None
    vision = project.vision if project else VisionConfig()
    model = _model_of(model_flags) or vision.model_among(project.model if project else None)
    folder, captures = _find_captures(directory)
    # A run that breaks off must not leave an older verdict standing.
    for name in (VISION_REPORT, VISION_SUMMARY):
        (folder / name).unlink(missing_ok=True)
    judge = _judge_or_why_not(model)
    with judging(captures, judge, [*vision.ignore_console, *ignored]) as futures:
        report = _write_report(folder, [future.result() for future in futures], judge, model)
    for capture in report.captures:
        if not isinstance(judge, NotReadyError) or capture.verdict == "FAIL":
            say_capture(capture, folder)
    verdict = verdict_of(report.captures)
    counts = f"{tally(report.captures)}; judge: {judge_line(report)}"
    say(f"\n{counts}", "bold green" if verdict == "pass" else "bold red")
    say(f"report: {shown(folder / VISION_SUMMARY)}")
    if isinstance(judge, NotReadyError):
        say(f"desklane: {judge}", "red", to_stderr=True)
    return EXIT_CODES[verdict]


def _model_of(flags: dict[str, str]) -> ModelConfig | None:
    if not flags:
        return None
    if "name" not in flags:
        raise UsageError("--base-url and --api-key-env are for a model; add --model openai:NAME")
    for key, value in flags.items():
        try:
            msgspec.convert(value, kind := ModelConfig.__annotations__[key])
        except msgspec.ValidationError:
            flag = "--model" if key == "name" else f"--{key.replace('_', '-')}"
            raise UsageError(f"{flag} takes {kind.__metadata__[0].description}") from None
    return msgspec.convert(flags, ModelConfig)


def _find_captures(directory: str) -> tuple[Path, list[Capture]]:
    path = as_typed(directory).absolute()
    if not path.exists():
        siblings = [p.name for p in path.parent.glob("*/")] if path.parent.is_dir() else []
        raise UsageError(f"there is no folder {directory}; {suggest(path.name, siblings)}")
    folder = path if path.is_dir() else path.parent
    if path.name == VISION_REPORT:
        raise UsageError(f"{directory} is the gate's own report; give its folder")
    if captures := captures_in(path) if path.is_dir() else captures_of_manifest(path):
        return folder, captures
    below = [*folder.rglob(f"{CAPTURES}/*.png"), *folder.glob("*/*.png")]
    fix = f"try `desklane judge {shown(below[0].parent)}`" if below else "add NAME.png files"
    raise UsageError(f"{directory} holds no capture; {fix}")


def _judge_or_why_not(model: ModelConfig | None) -> Judge | NotReadyError:
    try:
        return open_judge(model)
    except NotReadyError as error:
        return error


def _write_report(
    folder: Path,
    captures: list[JudgedCapture],
    judge: Judge | NotReadyError,
    model: ModelConfig | None,
) -> VisionReport:
    mark_regions(folder, captures)
    usage = None if isinstance(judge, NotReadyError) else judge.usage
    report = VisionReport(judge=model.name if model else "embedded", usage=usage, captures=captures)
    replace_file(folder / VISION_SUMMARY, render_vision_report(report))
    # With its nulls, which say what wasn't judged.
    replace_file(folder / VISION_REPORT, json.dumps(msgspec.to_builtins(report)) + "\n")
    return report
