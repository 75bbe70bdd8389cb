"""Validates one lane's bundle. It fails closed, and lists every problem."""

import contextlib
import os
import re
import threading
from collections.abc import Iterator
from pathlib import Path

from desklane.records import rules
from desklane.records.cells import Case, Environment, Result
from desklane.records.jsonfiles import UnreadableError, read_text
from desklane.records.rules import attempts_fault, step_faults
from desklane.records.run import (
    CASES,
    ENVIRONMENT,
    LANE,
    MAX_SHARDS,
    RESULTS,
    Filters,
    LaneInfo,
    Shard,
)
from desklane.text import counted, listed
from desklane.validation.bundle import Bundle, omitted_cells
from desklane.validation.bundle_files import BundleFiles, DecodeCache
from desklane.validation.captures import check_captures
from desklane.validation.recordings import check_for_orphans, check_job, check_recordings

# For fewer cells, a thread saves less than it costs.
_CELLS_A_THREAD = 20
_MAX_THREADS = 3


def is_bundle(folder: Path) -> bool:
    """Return whether a folder is a bundle. A lone file must show it, as the names are common."""
    found = [
        path for name in (LANE, ENVIRONMENT, CASES, RESULTS) if (path := folder / name).exists()
    ]
    if len(found) != 1:
        return bool(found)
    try:
        return re.search("cua-e2e-|desklane-lane/", read_text(found[0])) is not None
    except UnreadableError:
        return False


def validate_bundle(folder: Path, cache: DecodeCache | None = None) -> Bundle:
    """Read and check a bundle. A file whose bytes `cache` has seen isn't decoded again."""
    return _BundleCheck(BundleFiles(folder, cache)).run()


def prefill_cache(cache: DecodeCache, folder: Path, result: Result) -> None:
    """Decode a result's recordings ahead of validation, which reports their problems."""
    check_recordings(BundleFiles(folder, cache), result, is_ours=False)


class _BundleCheck:
    def __init__(self, files: BundleFiles) -> None:
        self._files = files
        self._report = self._files.report
        self._bundle = Bundle(self._files.root, problems=self._files.problems)

    def run(self) -> Bundle:
        bundle, files = self._bundle, self._files
        if files.exists(LANE):
            bundle.info = files.record(LANE, None, LaneInfo)
        self._project_codes = bundle.info.refusal_codes if bundle.info else []
        self._check_environment()
        self._check_lane_info()
        cases = files.lines(CASES, None, Case) if files.exists(CASES) else []
        results = files.lines(RESULTS, None, Result) if files.exists(RESULTS) else []
        bundle.results = self._match(self._check_cases(cases), results)
        files.cell_ids = {record.cell_id for record in (*cases, *results)}
        bundle.omitted = omitted_cells(bundle.folder, bundle.results)
        if bundle.omitted:
            cells = counted(len(bundle.omitted), "cell")
            omission = f"--only-failed left out the recordings of {cells}"
            fault = f"this is a partial upload: {omission}; only the original bundle can be judged"
            self._report("partial_upload", None, fault)
        if bundle.job:
            check_job(files, bundle.job)
        present = [result for result in bundle.results if result.cell_id not in bundle.omitted]
        with _decoding_clips(files, present):
            for result in present:
                check_recordings(files, result, is_ours=bundle.is_ours)
        check_for_orphans(files)
        bundle.vision = check_captures(files, bundle.info.gated_captures if bundle.info else None)
        if bundle.environment_error:
            if cases or results:
                fault = f"{ENVIRONMENT} is an error, yet cells follow"
                self._report("cells_after_error", None, fault)
        elif not bundle.job or bundle.job.has_records:
            self._check_enough_ran()
        elif cases or results:
            fault = f"{LANE} declares a job without records, yet has some"
            self._report("cells_in_job", None, fault)
        return bundle

    def _check_environment(self) -> None:
        name = ENVIRONMENT
        records = self._files.lines(name, None, Environment) if self._files.exists(name) else []
        if not records:
            self._report("environment_missing", None, f"{name} holds no environment record")
            return
        self._bundle.environment = first = records[0]
        if len({(r.platform, r.display_server, r.source_sha, r.status) for r in records}) > 1:
            self._report("environment_conflict", None, f"{name} holds records that conflict")
        if not rules.is_object_id(first.source_sha):
            fault = f"source_sha {first.source_sha[:80]!r} is not a full hex object id"
            self._report("bad_sha", None, f"{name}: {fault}")

    def _check_lane_info(self) -> None:
        info, environment = self._bundle.info, self._bundle.environment
        if not info:
            return
        for error in info.errors:
            self._report("lane_error", None, f"{LANE}: {error}")
        if not info.finished:
            self._report("lane_unfinished", None, f"{LANE}: the lane never ran to its end")
        if info.shard and not 1 <= info.shard.index <= info.shard.count <= MAX_SHARDS:
            self._report("shard_conflict", None, f"{LANE}: there is no shard {info.shard}")
        if environment and info.source_sha.lower() != environment.source_sha.lower():
            shas = f"pins {info.source_sha}, but {ENVIRONMENT} has {environment.source_sha}"
            self._report("environment_conflict", None, f"{LANE} {shas}")

    def _check_cases(self, cases: list[Case]) -> dict[str, Case]:
        declared: dict[str, Case] = {}
        folded: set[str] = set()
        environment = self._bundle.environment
        for case in cases:
            if case.cell_id.lower() in folded:
                self._report("duplicate_case", case.cell_id, f"{CASES} declares this id twice")
            folded.add(case.cell_id.lower())
            declared.setdefault(case.cell_id, case)
            for fault in rules.contract_faults(case, self._project_codes):
                self._report("contract_ill_formed", case.cell_id, f"{CASES}: {fault}")
            place = f"{case.platform}/{case.display_server}"
            if environment and place != f"{environment.platform}/{environment.display_server}":
                fault = f"it is of {place}, unlike the environment"
                self._report("other_platform", case.cell_id, f"{CASES}: {fault}")
        return declared

    def _match(self, declared: dict[str, Case], results: list[Result]) -> list[Result]:
        """Check each result against its case, and return one for each cell, in their order."""
        matched: dict[str, Result] = {}
        for result in results:
            cell_id = result.cell_id
            if cell_id in matched:
                self._report("duplicate_result", cell_id, f"{RESULTS} has a second result")
                continue
            matched[cell_id] = result
            if case := declared.get(cell_id):
                fields = rules.contract_fields(case).items()
                if changed := [name for name, value in fields if getattr(result, name) != value]:
                    fault = f"{', '.join(changed)} changed since the declaration"
                    self._report("contract_changed", cell_id, f"{RESULTS}: {fault}")
            else:
                self._report("undeclared_result", cell_id, f"{CASES} doesn't declare it")
            if wrong := rules.status_fault(result, self._project_codes):
                self._report("wrong_status", cell_id, f"{RESULTS}: {wrong}")
            if wrong := attempts_fault(result):
                self._report("attempts_inconsistent", cell_id, f"{RESULTS}: {wrong}")
            for fault in step_faults(result):
                self._report("step_inconsistent", cell_id, f"{RESULTS}: {fault}")
        for cell_id in declared:
            if cell_id not in matched:
                self._report("missing_result", cell_id, f"{RESULTS} has no result for it")
        return [matched[cell_id] for cell_id in {**declared, **matched} if cell_id in matched]

    def _check_enough_ran(self) -> None:
        info, results = self._bundle.info, self._bundle.results
        ran = sum(result.test_status != "skip" for result in results)
        if info and (shard := self._bundle.shard):
            self._check_share(shard, is_filtered=info.filters != Filters())
        elif not ran:
            self._report("no_cells", None, f"{RESULTS} holds no cell that ran")
        elif info and len(results) < info.min_cells:
            fault = f"{counted(len(results), 'cell')}, but min_cells is {info.min_cells}"
            self._report("too_few_cells", None, f"{RESULTS} holds {fault}")
        for result in results:
            if info and info.forbid_skips and result.test_status == "skip":
                fault = f"skipped under forbid_skips: {result.message}"
                self._report("forbidden_skip", result.cell_id, f"{RESULTS}: {fault}")

    def _check_share(self, shard: Shard, *, is_filtered: bool) -> None:
        """Check a shard's cells. Only the merge sees the whole lane, and whether enough ran."""
        ids = {result.cell_id for result in self._bundle.results}
        # Every shard gets a cell, as long as there are enough.
        if not (ids or 0 < len(shard.planned) < shard.count or (is_filtered and shard.planned)):
            self._report("no_cells", None, f"{RESULTS} holds no cell, though the shard has a share")
        if not is_filtered and (unplanned := sorted(ids.difference(shard.planned))):
            self._report("cell_unplanned", None, f"{LANE} doesn't plan {listed(unplanned, 20)}")


@contextlib.contextmanager
def _decoding_clips(files: BundleFiles, results: list[Result]) -> Iterator[None]:
    """Let spare cores decode clips, last first. No other decoding frees the GIL for long."""
    clips = [result.evidence.video for result in results if result.evidence.video]

    def decode() -> None:
        own_files = BundleFiles(files.root, files.cache)
        with contextlib.suppress(IndexError):
            while True:
                own_files.read(clips.pop(), None, files.cache.video)

    count = min(_cores() - 1, len(results) // _CELLS_A_THREAD, _MAX_THREADS)
    threads = [threading.Thread(target=decode, daemon=True) for _ in range(count)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        clips.clear()
        for thread in threads:
            thread.join()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
