"""The verdict on a bundle, and the problems that validation found in it."""

from typing import Literal

from msgspec import Struct

from desklane.errors import ExitCode

Verdict = Literal["pass", "fail", "environment_error", "invalid"]

EXIT_CODES: dict[Verdict, ExitCode] = {
    "pass": ExitCode.GREEN,
    "fail": ExitCode.FAILED,
    "environment_error": ExitCode.NOT_READY,
    "invalid": ExitCode.INVALID,
}


class Problem(Struct, frozen=True):
    """One reason why the evidence is invalid. The message names the file."""

    code: str
    cell_id: str | None
    message: str

    def __str__(self) -> str:
        return f"{self.cell_id}: {self.message}" if self.cell_id else self.message


class Validation(Struct, kw_only=True):
    """What `validate --format json` prints. A flaky cell is delivered or refused as well."""

    verdict: Verdict
    delivered: int
    refused: int
    failed: int
    skipped: int
    problems: list[Problem]
    dirty: bool = False
    diagnostic: bool = False
    flaky: int = 0
    # The cells that were left when the lane gave up.
    not_run: int = 0
    job: Literal["pass", "fail"] | None = None
    # Such as "1/2", if the bundle is only a part of its lane.
    shard: str | None = None
    # The worst verdict of any capture.
    vision: Literal["FAIL", "ERROR", "WARN", "PASS"] | None = None
