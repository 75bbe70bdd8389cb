"""A lane's bundle as validation found it, and the verdict that follows from that."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from desklane.records import rules
from desklane.records.cells import Environment, Evidence, Result
from desklane.records.jsonfiles import UnreadableError, read_record
from desklane.records.rules import is_flaky
from desklane.records.run import (
    EXIT_CODES,
    MANIFEST,
    Job,
    LaneInfo,
    Manifest,
    Problem,
    Shard,
    Verdict,
    is_upload,
)
from desklane.records.vision import JudgedCapture, VisionReport, verdict_of
from desklane.validation.bundle_files import normal_path


@dataclass
class Bundle:
    """The records of one lane's folder, with the problems that were found in it."""

    folder: Path
    info: LaneInfo | None = None
    environment: Environment | None = None
    results: list[Result] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # The cells whose recordings a partial upload left out.
    omitted: set[str] = field(default_factory=set)
    vision: VisionReport | None = None
    # It is set if the run has this lane from several systems.
    shows_platform: bool = False

    @property
    def captures(self) -> list[JudgedCapture]:
        return self.vision.captures if self.vision else []

    @property
    def lane(self) -> str:
        return self.info.lane if self.info else self.folder.name

    @property
    def shard(self) -> Shard | None:
        shard = self.info.shard if self.info else None
        return None if shard and (shard.index, shard.count) == (1, 1) else shard

    @property
    def label(self) -> str:
        """The lane's name in reports, with its platform where that is needed."""
        return f"{self.lane}@{self.platform}" if self.shows_platform else self.lane

    @property
    def name(self) -> str:
        return f"{self.label} {self.shard}" if self.shard else self.label

    @property
    def job(self) -> Job | None:
        return self.info.job if self.info and not self.environment_error else None

    @property
    def is_ours(self) -> bool:
        """Whether desklane wrote the cells' records, and not another tool or a lane's command."""
        return self.info is not None and self.info.job is None

    @property
    def updates_baselines(self) -> bool:
        return bool(self.info and self.info.updates_baselines)

    @property
    def sha(self) -> str | None:
        source = self.environment or self.info
        return source.source_sha.lower() if source else None

    @property
    def platform(self) -> str | None:
        source = self.environment or self.info
        return source.platform if source else None

    @property
    def counts(self) -> Counter[rules.Outcome]:
        return Counter(map(rules.outcome_of, self.cells))

    @property
    def gave_up(self) -> str | None:
        cause = self.info.gave_up if self.info else None
        return None if cause is None else cause or "the lane's record gives no cause"

    def is_abandoned(self, result: Result) -> bool:
        ending = (result.test_status, result.observed_behavior)
        return ending == ("environment_error", "not_run") and self.gave_up is not None

    @property
    def abandoned(self) -> list[Result]:
        return [result for result in self.results if self.is_abandoned(result)]

    @property
    def cells(self) -> list[Result]:
        """The results that are shown and counted. All that are abandoned are one failure."""
        return [result for result in self.results if not self.is_abandoned(result)]

    @property
    def flaky(self) -> list[Result]:
        return [result for result in self.results if is_flaky(result)]

    @property
    def fails_on_flaky(self) -> bool:
        return self.info is not None and self.info.fail_on_flaky

    @property
    def environment_error(self) -> str | None:
        if self.environment and self.environment.status == "error":
            return self.environment.message or "the environment record gives no cause"
        return None

    @property
    def verdict(self) -> Verdict:
        return max(self._verdict_of_cells(), verdict_of(self.captures), key=EXIT_CODES.__getitem__)

    def _verdict_of_cells(self) -> Verdict:
        if self.problems:
            return "invalid"
        statuses = {result.test_status for result in self.results}
        if self.environment_error or self.gave_up or "environment_error" in statuses:
            return "environment_error"
        if self.counts["failed"] or (self.fails_on_flaky and self.flaky):
            return "fail"
        return "fail" if self.job and self.job.exit_status != 0 else "pass"


def recording_folder(evidence: Evidence) -> PurePosixPath | None:
    anchor = evidence.video or evidence.trajectory
    return normal_path(anchor).parent if anchor else None


def omitted_cells(bundle: Path, results: list[Result]) -> set[str]:
    """Return the passes whose whole recording a partial upload left out, by its manifest."""
    try:
        top = next(filter(is_upload, (bundle, *bundle.parents)), None)
        if top is None:
            return set()
        listed = {top / each.path for each in read_record(top / MANIFEST, Manifest).omitted or []}
        return {
            result.cell_id
            for result in results
            if result.test_status == "pass" and (folder := recording_folder(result.evidence))
            if bundle / folder in listed and not (bundle / folder).exists()
        }
    except (OSError, UnreadableError):
        return set()
