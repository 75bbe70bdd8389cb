"""The proof that a lane's shards together ran each of its planned cells exactly once."""

from collections import Counter
from collections.abc import Iterator

from desklane.records.run import MAX_SHARDS, Shard
from desklane.report.bundle import Bundle
from desklane.text import counted, listed

Fault = tuple[str, str]


def shard_faults(lane: str, bundles: list[Bundle]) -> Iterator[Fault]:
    """Each with its code. A bundle that isn't a shard counts as the only one of its split."""
    shards = [bundle.shard or Shard(index=1, count=1) for bundle in bundles]
    counts = sorted({shard.count for shard in shards})
    if len(counts) > 1:
        ways = " and of ".join(map(str, counts))
        yield "shard_conflict", f'lane "{lane}" has parts of a split of {ways}'
        return
    count, present = counts[0], Counter(shard.index for shard in shards)
    for index in range(1, min(count, MAX_SHARDS) + 1):
        name = f'shard {index}/{count} of lane "{lane}"'
        if not present[index]:
            yield "shard_missing", f"{name} is missing"
        elif present[index] > 1:
            twins = ", ".join(str(b.folder) for b in bundles if b.shard and b.shard.index == index)
            yield "shard_doubled", f"{name} is there {present[index]} times: {twins}"
    # A shard that wasn't ready may know no plan, and is red as it is.
    plans = [set(b.shard.planned) for b in bundles if b.shard and not b.environment_error]
    if disputed := sorted({cell_id for plan in plans for cell_id in plan ^ plans[0]}):
        cells = f"only some of them planned {listed(disputed)}"
        yield "shard_conflict", f'the shards of lane "{lane}" differ in their plans: {cells}'
    elif len(plans) == len(bundles) == len(present) == count:
        yield from _cell_faults(lane, bundles, plans[0])


def _cell_faults(lane: str, bundles: list[Bundle], planned: set[str]) -> Iterator[Fault]:
    results = [result for bundle in bundles for result in bundle.results]
    ran = Counter(result.cell_id for result in results)
    shards = f'of lane "{lane}"'
    if missing := sorted(planned - ran.keys()):
        yield "cell_missing", f"no shard {shards} ran {listed(missing, 20)}"
    if doubled := sorted(cell_id for cell_id, times in ran.items() if times > 1):
        yield "cell_doubled", f"more than one shard {shards} ran {listed(doubled, 20)}"
    if unplanned := sorted(ran.keys() - planned):
        yield "cell_unplanned", f"the plan {shards} doesn't hold {listed(unplanned, 20)}"
    least = max(bundle.info.min_cells for bundle in bundles if bundle.info)
    if all(result.test_status == "skip" for result in results):
        yield "no_cells", f"no shard {shards} holds a cell that ran"
    elif len(ran) < least:
        cells = f"{counted(len(ran), 'cell')}, but min_cells is {least}"
        yield "too_few_cells", f"the shards {shards} hold {cells}"
