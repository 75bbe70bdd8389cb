"""Whether a long lane slows down, or its workers grow."""

import json
from statistics import median

import contestants
from tables import table

SPAN = 10


def measure(scratch, tests):
    (samples := scratch / "samples").mkdir()
    seconds = contestants.desklane(scratch, tests, samples=samples)
    workers = [
        [json.loads(line) for line in path.read_text().splitlines()]
        for path in sorted(samples.iterdir())
    ]
    if sum(map(len, workers)) != tests:
        raise contestants.NotGreenError(f"not every one of {tests} cells was sampled")
    return {"tests": tests, "seconds": seconds, "workers": workers}


def render(short, long):
    def paces(run):
        cells = [sample["seconds"] for worker in run["workers"] for sample in worker]
        return run["seconds"] / run["tests"], median(cells)

    rows = [[run["tests"], *(f"{pace:.3f} s" for pace in paces(run))] for run in (short, long)]
    ratios = [late / early for early, late in zip(paces(short), paces(long), strict=True)]
    rows.append(["Ratio", *(f"{ratio:.2f}x" for ratio in ratios)])
    head = ["Cells in the lane", "Whole command, for each cell", "Median cell in its worker"]
    sizes = [
        [number, len(worker), *(change(worker, name) for name in ("mib", "files", "threads"))]
        for number, worker in enumerate(long["workers"], 1)
    ]
    size_head = ["Worker", "Cells", "RSS in MiB: early → halfway → late", "Open files", "Threads"]
    return f"{table(head, rows)}\n\n{table(size_head, sizes)}"


def change(worker, name):
    # Past the first imports, and before the desktop's end.
    starts = (SPAN // 2, len(worker) // 2, len(worker) - SPAN - 1)
    parts = [worker[start : start + SPAN] or worker for start in starts]
    return " → ".join(f"{median(sample[name] for sample in part):.4g}" for part in parts)
