"""Captures, what a judge made of them, and the verdict that follows."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct, field

from desklane.records.run import Verdict
from desklane.records.tree import Node, Rect
from desklane.text import counted

CAPTURES = "captures"
VISION_REPORT, VISION_SUMMARY = "vision-report.json", "vision-report.md"
# Beside the report: copies of the images, with their offending regions marked.
MARKED = "vision-marked"
# In a recording: the pictures of a comparison with a baseline that didn't hold.
COMPARISONS, COMPARED = "comparisons", ("expected", "actual", "diff")

JUDGED = ("renders_correctly", "no_error_state", "flow_completes", "theme_legible")
RENDERS, NO_ERROR, FLOW, THEME = JUDGED
CONSOLE = "no_console_errors"
FAILS_FROM, WARNS_FROM = 0.7, 0.4

CaptureVerdict = Literal["FAIL", "ERROR", "WARN", "PASS"]
Share = Annotated[float, Meta(ge=0, le=1)]


class Usage(Struct, kw_only=True):
    """How much a model was used.

    `calls` counts every request, retries too. `cached` counts the answers that needed none.
    """

    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __str__(self) -> str:
        tokens = f"{self.input_tokens} tokens in, {self.output_tokens} out"
        return f"{counted(self.calls, 'call')}, {self.cached} from the cache, {tokens}"


class Sidecar(Struct, kw_only=True):
    """What is known of a capture. It is the content of NAME.json, beside NAME.png.

    The tree's bounds are in the image's pixels. `consoleErrors` is absent if the console wasn't
    watched. Another tool may leave out any field, and may list objects in place of strings.
    """

    schema: Literal["desklane-capture/v1"] = "desklane-capture/v1"
    surface: str = ""
    theme: str | None = None
    expectation: str = ""
    console_errors: list[Any] | None = field(default=None, name="consoleErrors")
    ignored_console_errors: list[Any] | None = field(default=None, name="ignoredConsoleErrors")
    network_failures: list[Any] = field(default_factory=list, name="networkFailures")
    tree: Node | None = None
    still: bool = True
    cell_id: str | None = None
    recording: str | None = None


class Dimension(Struct, kw_only=True):
    """A judge's answer to one question.

    `pass` is null if it wasn't judged. `region` is the offending part of the image.
    """

    holds: bool | None = field(default=None, name="pass")
    confidence: Share = 0
    note: str = ""
    region: Rect | None = None

    def fails_from(self, confidence: float) -> bool:
        return self.holds is False and self.confidence >= confidence


class JudgedCapture(Struct, kw_only=True):
    """A capture with its verdict.

    Paths start from the report's folder. `sha256` is the digest of the image and its sidecar, as
    they were judged.
    """

    surface: str
    png: str
    verdict: CaptureVerdict
    dimensions: dict[str, Dimension]
    theme: str | None = None
    expectation: str = ""
    console_errors: list[str] = field(default_factory=list, name="consoleErrors")
    network_failures: list[str] = field(default_factory=list, name="networkFailures")
    # Why there is no judgement.
    error: str | None = None
    cell_id: str | None = None
    sha256: str | None = None
    marked: str | None = None

    @property
    def title(self) -> str:
        return f"{self.surface} ({self.theme})" if self.theme else self.surface

    @property
    def is_red(self) -> bool:
        return self.verdict in ("FAIL", "ERROR")

    def due_verdict(self) -> CaptureVerdict:
        """Return the verdict that follows from the dimensions and the errors."""
        dimensions = self.dimensions.values()
        if self.console_errors or any(each.fails_from(FAILS_FROM) for each in dimensions):
            return "FAIL"
        judged = [self.dimensions.get(name, Dimension()).holds for name in JUDGED]
        if self.error or all(holds is None for holds in judged):
            return "ERROR"
        if self.network_failures or any(each.fails_from(WARNS_FROM) for each in dimensions):
            return "WARN"
        return "PASS"

    def faults(self) -> dict[str, Dimension]:
        """Return the dimensions that failed with enough confidence for a warning."""
        return {name: each for name, each in self.dimensions.items() if each.fails_from(WARNS_FROM)}

    def reasons(self) -> list[str]:
        """Return a line for each cause of a verdict other than PASS."""
        return [
            *(f"{name} ({d.confidence:.2f}): {d.note}" for name, d in self.faults().items()),
            *([f"not judged: {self.error}"] if self.error else []),
            *(f"network: {failure}" for failure in self.network_failures[:5]),
        ]


class VisionReport(Struct, kw_only=True):
    """The vision gate's verdicts.

    It is the content of vision-report.json. `judge` is "embedded", or a model's name. `passedOver`
    has a line for each file, folder or key that had no part in any verdict.
    """

    schema: Literal["desklane-vision-report/v1"] = "desklane-vision-report/v1"
    judge: str
    usage: Usage | None = None
    captures: list[JudgedCapture]
    passed_over: list[str] = field(default_factory=list, name="passedOver")


class CachedAnswer(Struct, kw_only=True):
    """A model's answer on one image. The verdict is computed anew each time."""

    schema: Literal["desklane-vision-cache/v1"] = "desklane-vision-cache/v1"
    model: str
    dimensions: dict[str, Dimension]


def is_our_vision_report(path: Path) -> bool:
    if not (path.match("vision-report*.json") and path.is_file()):
        return False
    with path.open("rb") as file:
        return b'"desklane-vision-report/' in file.read(200)


def capture_digest(png: bytes, sidecar: bytes) -> str:
    """Return the digest that ties a verdict to an image and its sidecar."""
    return hashlib.sha256(hashlib.sha256(png).digest() + sidecar).hexdigest()


def verdict_of(captures: Iterable[JudgedCapture]) -> Verdict:
    found = {capture.verdict for capture in captures}
    return "environment_error" if "ERROR" in found else "fail" if "FAIL" in found else "pass"


def worst_first(capture: JudgedCapture) -> int:
    """Return a sort key that puts the worst verdict first."""
    return get_args(CaptureVerdict).index(capture.verdict)


def count_verdicts(captures: Iterable[JudgedCapture]) -> str:
    """Count the captures by verdict, as in "1 FAIL, 3 PASS"."""
    found = [capture.verdict for capture in captures]
    return ", ".join(f"{found.count(v)} {v}" for v in get_args(CaptureVerdict) if v in found)
