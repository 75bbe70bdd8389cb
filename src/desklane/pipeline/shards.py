"""Splitting a lane's cells into shards, in the same way on every machine."""

import heapq
import re

from desklane.config.model import Project
from desklane.errors import UsageError
from desklane.pipeline.durations import read_durations
from desklane.pipeline.github import RUNNERS, archive_name
from desklane.records.run import MAX_SHARDS, Shard


def parse_shard(written: str) -> Shard | None:
    """None for 1/1, which is the whole lane."""
    found = re.fullmatch(r"\s*([0-9]{1,3})\s*/\s*([0-9]{1,3})\s*", written)
    if not (found and 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS):
        raise UsageError(
            f'--shard "{written}" is no I/N with I from 1 to N, and N up to {MAX_SHARDS}; '
            "try --shard 1/2"
        )
    return Shard(index=int(found[1]), count=int(found[2])) if int(found[2]) > 1 else None


def share_of(project: Project, lane: str, cell_ids: list[str], shard: Shard) -> list[str]:
    """The longest cell goes to the emptiest shard, and so on. Their order doesn't affect that."""
    recorded = read_durations(project).lanes.get(lane, {})
    known = sorted(recorded[cell_id] for cell_id in cell_ids if cell_id in recorded)
    median = known[len(known) // 2] if known else 1
    # Never 0, so that no shard stays empty while another has two cells.
    weights = {cell_id: max(recorded.get(cell_id, median), 1) for cell_id in cell_ids}
    loads = [(0, index) for index in range(1, shard.count + 1)]
    owners = {}
    for cell_id in sorted(weights, key=lambda cell_id: (-weights[cell_id], cell_id)):
        load, owners[cell_id] = loads[0]
        heapq.heapreplace(loads, (load + weights[cell_id], owners[cell_id]))
    return [cell_id for cell_id in cell_ids if owners[cell_id] == shard.index]


def matrix_jobs(project: Project, sha: str) -> list[dict[str, str]]:
    shards = [
        (name, platform, Shard(index=index, count=lane.shards))
        for name, lane in project.lanes.items()
        for platform in lane.platforms_in_ci
        for index in range(1, lane.shards + 1)
    ]
    if len(shards) > MAX_SHARDS:
        raise UsageError(
            f"the lanes' shards make {len(shards)} jobs, and GitHub's limit is {MAX_SHARDS}",
            fix=f"lower `shards` in {project.config_file.name}",
        )
    if any(lane.shards > 1 for lane in project.lanes.values()):
        read_durations(project)  # A broken file stops the plan, and not each job after its set-up.
    return [
        {
            "lane": name,
            "shard": str(shard),
            "sha": sha,
            "platform": platform,
            "runner": RUNNERS[platform],
            "archive": archive_name(project.name, platform, name, shard),
        }
        for name, platform, shard in shards
    ]
