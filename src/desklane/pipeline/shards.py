"""Splitting a lane's cells into shards, in the same way on every machine."""

import re

from desklane.config.model import Project
from desklane.errors import UsageError
from desklane.records.run import Shard


def parse_shard(written: str) -> Shard:
    found = re.fullmatch(r"\s*([0-9]{1,3})\s*/\s*([0-9]{1,3})\s*", written)
    if not (found and 1 <= int(found[1]) <= int(found[2])):
        raise UsageError(f'--shard "{written}" is no I/N with I from 1 to N; try --shard 1/2')
    return Shard(index=int(found[1]), count=int(found[2]))


def share_of(project: Project, lane: str, cell_ids: list[str], shard: Shard) -> list[str]:
    return cell_ids[shard.index - 1 :: shard.count]
