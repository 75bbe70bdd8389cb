"""How validating and rendering scale: `python benchmarks/reports.py [SMALL LARGE]`.

It times the whole `desklane report` command on lanes of 200 and 2,000 cells. A cell has four
clicks, a 1280x800 clip of eight frames, 340x360 images and trees of 45 widgets, from a stored
run's calculator. As in a real run, a turn starts with the picture and the tree that the last one
left, but no two cells have a file in common. The larger lane takes about 1.5 GB of disk.
"""

import io
import json
import os
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from fractions import Fraction
from pathlib import Path

SAMPLE = Path(__file__).parents[1] / "tests/samples/sentinel-v1/native"
SAMPLE_TURN = SAMPLE / "recordings/calc-review-pid21506-002/turn-00001"
TURNS, FRAMES, FRAME_MS = 4, 8, 100
SCREEN, WINDOW = (1280, 800), (340, 360)
CLICK = {
    "tool": "click",
    "arguments": {"pid": 7, "locator": 'get_by_role("button", name="7")'},
    "result_error": False,
    "result_summary": "click: done",
    "driver_route": "linux_x_test",
    "click_point": {"x": 40, "y": 200},
}
SHA = "ab" * 20
PLACE = {"platform": "linux", "display_server": "x11"}


def measure(sizes=(200, 2000)):
    """For each size, the command's `wall_s`, `cpu_s` and `peak_mib`; and the last by the first."""
    runs = {}
    for cells in sizes:
        with tempfile.TemporaryDirectory(prefix="desklane-bench-") as folder:
            # Apart, as are the imports of av and PIL: a child inherits our peak of memory.
            subprocess.run([sys.executable, __file__, "--write", folder, str(cells)], check=True)
            os.sync()  # Or the disk would be writing the lane while it is timed.
            runs[cells] = time_report(folder, cells)
    small, large = runs[sizes[0]], runs[sizes[-1]]
    return {"runs": runs, "ratios": {name: large[name] / small[name] for name in small}}


def time_report(folder, cells):
    began = time.monotonic()
    command = [sys.executable, "-m", "desklane", "report", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    wall_s = time.monotonic() - began
    if status or f"({cells} delivered" not in printed:
        raise RuntimeError(f"the lane wasn't green:\n{printed[:2000]}")
    cpu_s = usage.ru_utime + usage.ru_stime
    return {"wall_s": wall_s, "cpu_s": cpu_s, "peak_mib": usage.ru_maxrss / 1024}


def write_lane(folder, cells):
    from PIL import Image

    pictures = [
        Image.open(SAMPLE_TURN / name).resize(WINDOW) for name in ("before.png", "after.png")
    ]
    images, clip = [png_of(picture) for picture in pictures], clip_of(pictures)
    tree = json.loads((SAMPLE_TURN / "before_state.json").read_text())
    folder.mkdir()
    results = [write_cell(folder, f"calc-{n:05}", images, clip, tree) for n in range(cells)]
    ready = {"schema": "cua-e2e-environment/v2", **PLACE, "source_sha": SHA, "status": "ready"}
    plan = {"name": "calc", "lanes": ["native"]}
    lane = {"lane": "native", "platform": "linux", "source_sha": SHA, "plan": plan}
    write(folder / "lane.json", {"schema": "desklane-lane/v1", **lane, "finished": True})
    write(folder / "environment.jsonl", ready)
    write(folder / "cases.jsonl", *(case_of(result["cell_id"]) for result in results))
    write(folder / "results.jsonl", *results)


def png_of(picture):
    """All of a PNG's rows but the last, deflated, and the deflater that goes on from there."""
    buffer = io.BytesIO()
    picture.convert("RGB").save(buffer, "PNG", compress_level=1)
    data, offset, packed = buffer.getvalue(), 8, b""
    while offset < len(data):
        size = int.from_bytes(data[offset : offset + 4])
        if data[offset + 4 : offset + 8] == b"IDAT":
            packed += data[offset + 8 : offset + 8 + size]
        offset += size + 12
    deflater = zlib.compressobj(1)
    return data[:33], deflater.compress(zlib.decompress(packed)[: -WINDOW[0] * 3 - 1]), deflater


def marked_png(image, mark):
    """With the mark in the pixels of its last row."""
    head, rows, deflater = image
    deflater = deflater.copy()
    rows += deflater.compress(b"\0" + mark.encode().ljust(WINDOW[0] * 3)) + deflater.flush()
    return head + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in ((b"IDAT", rows), (b"IEND", b""))
    )


def clip_of(pictures):
    import av
    from PIL import Image

    buffer = io.BytesIO()
    fragments = {
        "movflags": "+frag_keyframe+empty_moov+default_base_moof",
        "frag_duration": "500000",
    }
    with av.open(buffer, "w", format="mp4", options=fragments) as container:
        tuning = {"preset": "ultrafast", "tune": "zerolatency", "crf": "28", "threads": "1"}
        stream = container.add_stream("libx264", rate=Fraction(1000, FRAME_MS), options=tuning)
        stream.width, stream.height = SCREEN
        for number in range(FRAMES):
            screen = Image.new("RGB", SCREEN)
            screen.paste(pictures[number % 2], (470, 220))
            container.mux(stream.encode(av.VideoFrame.from_image(screen)))
        container.mux(stream.encode())
    return buffer.getvalue()


def case_of(cell_id):
    return {
        "schema": "cua-e2e-case/v2",
        "cell_id": cell_id,
        **PLACE,
        **{"harness": "calc", "toolkit": "gtk3", "action": cell_id, "targeting": "ax"},
        **{"delivery": "foreground", "scope": "window", "driver_route": "composite"},
        "expected_behavior": {"kind": "deliver"},
        "oracles": ["fixture_state"],
    }


def write_cell(bundle, cell_id, images, clip, tree):
    place = f"recordings/{cell_id}-pid7-001"
    folder = bundle / place
    folder.mkdir(parents=True)
    padding = struct.pack(">I", 8 + len(cell_id)) + b"free" + cell_id.encode()
    (folder / "recording.mp4").write_bytes(clip + padding)
    (folder / "app.log").write_text("")
    times = {"started_at_unix_ms": 0, "baseline_ready_at_unix_ms": 251, "finalized_at_unix_ms": 750}
    console = {"hosted_runner_console": {"status": "not_applicable"}}
    write(
        folder / "trajectory.json", {"behavior_video": {"status": "finalized", **times}, **console}
    )
    counts = {"video": {"frame_count": FRAMES}, "cursor": {"sample_count": TURNS}}
    write(folder / "session.json", {"schema_version": 1, **counts, "turn_count": TURNS})
    write(folder / "cursor.jsonl", *({"t_ms": n, "x": n, "y": n} for n in range(TURNS)))
    sights = [
        (marked_png(images[n % 2], f"{cell_id} {n}"), json.dumps(tree | {"name": f"{cell_id} {n}"}))
        for n in range(TURNS + 1)
    ]
    for n in range(TURNS):
        turn = folder / f"turn-{n + 1:05}"
        write_turn(turn, 260 + 100 * n, sights[n], sights[n + 1])
        (turn / "click.png").write_bytes(marked_png(images[n % 2], f"{cell_id} click {n}"))
    files = {"video": "recording.mp4", "trajectory": "trajectory.json", "log": "app.log"}
    return case_of(cell_id) | {
        "schema": "cua-e2e-result/v2",
        **{"test_status": "pass", "observed_behavior": "delivered", "duration_ms": 900},
        "passed_oracles": ["fixture_state"],
        "evidence": {kind: f"{place}/{name}" for kind, name in files.items()},
    }


def write_turn(folder, start_ms, before, after):
    folder.mkdir()
    times = {"t_start_ms_from_session_start": start_ms, "t_ms_from_session_start": start_ms + 50}
    write(folder / "action.json", CLICK | times)
    captured = {"status": "captured"}
    phase = {"state": captured, "screenshot": captured, "origin": {"x": 470, "y": 220}}
    evidence = {"before": phase, "after": phase, "click": captured}
    write(folder / "evidence.json", {"schema": "cua-turn-evidence/v1", **evidence})
    files = {("before", "before"): before, ("after", "after"): after, ("screenshot", "app"): after}
    for (image_name, tree_name), (image, tree) in files.items():
        (folder / f"{image_name}.png").write_bytes(image)
        (folder / f"{tree_name}_state.json").write_text(tree)


def write(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def main(arguments):
    if arguments[:1] == ["--write"]:
        write_lane(Path(arguments[1], "native"), int(arguments[2]))
        return
    figures = measure(tuple(map(int, arguments)) or (200, 2000))
    for cells, run in figures["runs"].items():
        print(
            f"{cells:>6} cells: {run['wall_s']:.1f} s wall, {run['cpu_s']:.1f} s CPU, "
            f"{run['peak_mib']:.0f} MiB at the peak"
        )
    ratios = figures["ratios"]
    print(f"ratios: time {ratios['wall_s']:.1f}x, memory {ratios['peak_mib']:.2f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
