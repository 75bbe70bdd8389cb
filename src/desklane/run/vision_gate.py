"""The vision gate: at the end of a lane, and on any folder for `judge`."""

import json
from collections.abc import Sequence
from concurrent.futures import wait
from pathlib import Path
from typing import NamedTuple

import msgspec

from desklane.config.find import find_config
from desklane.config.load import load_project
from desklane.config.model import ModelConfig, VisionConfig
from desklane.errors import NotReadyError, UsageError
from desklane.evidence.captures import set_aside_superseded
from desklane.evidence.scrubbing import scrub
from desklane.records.jsonfiles import replace_file
from desklane.records.report_files import is_our_markdown, path_to_write
from desklane.records.run import EXIT_CODES
from desklane.records.vision import (
    CAPTURES,
    VISION_REPORT,
    VISION_SUMMARY,
    JudgedCapture,
    VisionReport,
    count_verdicts,
    is_our_vision_report,
    verdict_of,
)
from desklane.redaction import redact
from desklane.report.markdown.vision import judge_line, render_vision_report
from desklane.report.terminal import say, say_capture, shown
from desklane.run.context import LaneContext
from desklane.run.run_folder import say_left_alone
from desklane.system.filesystem import expand_user
from desklane.text import counted, suggest
from desklane.vision.folder import FoundCaptures, captures_in, captures_of_manifest
from desklane.vision.gate import Judge, judging, open_judge
from desklane.vision.outlines import mark_regions, remove_marks

_MOST_PASSED_OVER = 20


class _ReportPaths(NamedTuple):
    json: Path
    markdown: Path


def gate_lane(lane: LaneContext) -> None:
    """Judge the captures in a lane's bundle, and write the gate's report beside them."""
    folder, vision = lane.folder / CAPTURES, lane.project.vision
    if not folder.is_dir() or folder.is_symlink():
        return
    set_aside_superseded(lane.folder)
    # Before the verdicts, which are of these very bytes, and before a model is told of them.
    scrub(folder)
    try:
        captures, passed_over = captures_in(folder)
    except UsageError as error:
        lane.info.errors.append(str(error))
        return
    lane.info.gated_captures = len(captures)
    for line in _passed_over_lines(passed_over):
        lane.output(say, f"  {line}", "yellow")
    if not captures:
        return
    paths = _clear_report(folder)
    judge = _judge_or_why_not(model := vision.model_among(lane.project.model))
    with judging(captures, judge, vision.ignore_console) as futures:
        while wait(futures, 0.05).not_done:
            lane.cancellation.check()
    report = _write_report(paths, [each.result() for each in futures], passed_over, judge, model)
    lane.output(
        say, f"  judged {counted(len(captures), 'capture')}: {count_verdicts(report.captures)}"
    )


def judge_folder(directory: str, model_flags: dict[str, str], ignored: Sequence[str]) -> int:
    """Judge a folder of screenshots. A config, if there is one, fills in for absent flags."""
    if not all(piece.strip() for piece in ignored):
        raise UsageError("an empty --ignore-console would ignore every error; give some text")
    project = load_project(Path.cwd()) if find_config(Path.cwd()) else None
    vision = project.vision if project else VisionConfig()
    model = _model_of(model_flags) or vision.model_among(project.model if project else None)
    folder, (captures, passed_over) = _find_captures(directory)
    paths = _clear_report(folder)
    for name in sorted({VISION_REPORT, VISION_SUMMARY} - {path.name for path in paths}):
        say_left_alone(folder / name)
    judge = _judge_or_why_not(model)
    with judging(captures, judge, [*vision.ignore_console, *ignored]) as futures:
        judged = [future.result() for future in futures]
    report = _write_report(paths, judged, passed_over, judge, model)
    for capture in report.captures:
        if not isinstance(judge, NotReadyError) or capture.verdict == "FAIL":
            say_capture(capture, folder)
    for line in _passed_over_lines(passed_over):
        say(line, "yellow")
    verdict = verdict_of(report.captures)
    counts = f"{count_verdicts(report.captures)}; judge: {judge_line(report)}"
    say(f"\n{counts}", "bold green" if verdict == "pass" else "bold red")
    say(f"report: {shown(paths.markdown)}")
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


def _find_captures(directory: str) -> tuple[Path, FoundCaptures]:
    path = expand_user(directory).absolute()
    if not path.exists():
        siblings = [p.name for p in path.parent.glob("*/")] if path.parent.is_dir() else []
        raise UsageError(f"there is no folder {directory}; {suggest(path.name, siblings)}")
    folder = path if path.is_dir() else path.parent
    if is_our_vision_report(path):
        raise UsageError(f"{directory} is the gate's own report; give its folder")
    found = captures_in(path) if path.is_dir() else captures_of_manifest(path)
    if not found.captures:
        raise UsageError(
            f"{directory} holds no capture; add NAME.png files",
            note="\n".join(_passed_over_lines(found.passed_over)),
        )
    return folder, found


def _passed_over_lines(passed_over: list[str]) -> list[str]:
    lines = [f"passed over {line}" for line in passed_over[:_MOST_PASSED_OVER]]
    more = len(passed_over) - len(lines)
    return [*lines, f"passed over {more} more"] if more else lines


def _judge_or_why_not(model: ModelConfig | None) -> Judge | NotReadyError:
    try:
        return open_judge(model)
    except NotReadyError as error:
        return error


def _clear_report(folder: Path) -> _ReportPaths:
    """Remove an older report, which must not stand if this run breaks off. Others' files stay."""
    paths = _ReportPaths(
        path_to_write(folder / VISION_REPORT, is_our_vision_report),
        path_to_write(folder / VISION_SUMMARY, is_our_markdown),
    )
    remove_marks(paths.json)
    for path in paths:
        path.unlink(missing_ok=True)
    return paths


def _write_report(
    paths: _ReportPaths,
    captures: list[JudgedCapture],
    passed_over: list[str],
    judge: Judge | NotReadyError,
    model: ModelConfig | None,
) -> VisionReport:
    mark_regions(paths.json.parent, captures)
    report = VisionReport(
        judge=model.name if model else "embedded",
        usage=None if isinstance(judge, NotReadyError) else judge.usage,
        captures=captures,
        passed_over=list(map(redact, passed_over)),
    )
    replace_file(paths.markdown, render_vision_report(report))
    # With its nulls, which say what wasn't judged.
    replace_file(paths.json, json.dumps(msgspec.to_builtins(report)) + "\n")
    return report
