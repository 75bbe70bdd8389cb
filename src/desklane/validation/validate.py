"""Judging one lane's folder. It fails closed, and lists every problem."""

import re
from pathlib import Path

from desklane.records import rules
from desklane.records.attempts import attempts_fault, step_faults
from desklane.records.cells import Case, Environment, Result
from desklane.records.jsonfiles import UnreadableError, read_text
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
from desklane.validation.bundle_files import BundleFiles
from desklane.validation.captures import check_captures
from desklane.validation.command_job import check_job
from desklane.validation.decode_cache import Decoded
from desklane.validation.recordings import check_for_orphans, check_recordings

__all__ = ["Bundle", "Decoded", "is_bundle", "validate_bundle"]


def is_bundle(folder: Path) -> bool:
    """One file of ours by name alone may be anybody's: results.jsonl is a common name."""
    found = [
        path for name in (LANE, ENVIRONMENT, CASES, RESULTS) if (path := folder / name).exists()
    ]
    if len(found) != 1:
        return bool(found)
    try:
        return re.search("cua-e2e-|desklane-lane/", read_text(found[0])) is not None
    except UnreadableError:
        return False


def validate_bundle(folder: Path, decoded: Decoded | None = None) -> Bundle:
    """What `decoded` has seen, byte for byte, isn't decoded again."""
    return _BundleCheck(folder, decoded or Decoded()).run()


class _BundleCheck:
    def __init__(self, folder: Path, decoded: Decoded) -> None:
        self._files, self._decoded = BundleFiles(folder), decoded
        self._report = self._files.report
        self._bundle = Bundle(self._files.root, problems=self._files.problems)

    def run(self) -> Bundle:
        bundle, files = self._bundle, self._files
        if files.exists(LANE):
            bundle.info = files.record(LANE, None, LaneInfo)
        self._check_environment()
        self._check_lane_info()
        cases = files.lines(CASES, None, Case) if files.exists(CASES) else []
        results = files.lines(RESULTS, None, Result) if files.exists(RESULTS) else []
        bundle.results = self._match(self._check_cases(cases), results)
        files.cell_ids = {record.cell_id for record in (*cases, *results)}
        self._check_whole()
        if bundle.job:
            check_job(files, self._decoded, bundle.job)
        present = [result for result in bundle.results if result.cell_id not in bundle.omitted]
        with self._decoded.helped(bundle.folder, present) as in_order:
            for result in in_order:
                check_recordings(files, self._decoded, result, is_ours=bundle.is_ours)
        check_for_orphans(files)
        bundle.vision = check_captures(files, bundle.info.gated_captures if bundle.info else None)
        if bundle.environment_error:
            if cases or results:
                fault = f"{ENVIRONMENT} is an error, yet cells follow"
                self._report("cells_after_error", None, fault)
        elif not bundle.job or bundle.job.has_records:
            self._check_enough_ran()
        elif cases or results:
            self._report(
                "cells_in_job", None, f"{LANE} declares a job without records, yet has some"
            )
        return bundle

    def _check_whole(self) -> None:
        bundle = self._bundle
        bundle.omitted = omitted_cells(bundle.folder, bundle.results)
        if bundle.omitted:
            cells = counted(len(bundle.omitted), "cell")
            lack = f"--only-failed left out the recordings of {cells}"
            fault = f"this is a partial upload: {lack}; only the original bundle can be judged"
            self._report("partial_upload", None, fault)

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

    @property
    def _project_codes(self) -> list[str]:
        return self._bundle.info.refusal_codes if self._bundle.info else []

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
        """One result for each cell, in the order of their declaration."""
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
            if status_fault := rules.status_fault(result, self._project_codes):
                self._report("wrong_status", cell_id, f"{RESULTS}: {status_fault}")
            if hidden := attempts_fault(result):
                self._report("attempts_inconsistent", cell_id, f"{RESULTS}: {hidden}")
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
        """Whether enough ran is for the merge to say, which sees the whole lane."""
        ids = {result.cell_id for result in self._bundle.results}
        # Every shard gets a cell, as long as there are enough.
        if not (ids or 0 < len(shard.planned) < shard.count or (is_filtered and shard.planned)):
            self._report("no_cells", None, f"{RESULTS} holds no cell, though the shard has a share")
        if not is_filtered and (unplanned := sorted(ids.difference(shard.planned))):
            self._report("cell_unplanned", None, f"{LANE} doesn't plan {listed(unplanned, 20)}")
