"""Bundles that the tests write as another tool would, so that the validator has no help."""

import functools
import io
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

SHA = "ab" * 20
GUARDS = ["focus", "z_order", "no_leaked_input"]
REFUSAL = {
    "delivery": "background",
    "expected_behavior": {"kind": "refuse", "allowed_codes": ["background_occluded"]},
    "oracles": GUARDS,
}
CAPTURED = {"status": "captured"}


@functools.cache
def clip_bytes(*options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.mp4")
        source = ["-f", "lavfi", "-i", "testsrc=size=64x48:rate=10:duration=1"]
        subprocess.run(["ffmpeg", "-v", "error", *source, *options, path], check=True)
        return path.read_bytes()


@functools.cache
def image_bytes():
    buffer = io.BytesIO()
    Image.linear_gradient("L").resize((16, 16)).save(buffer, "PNG")
    return buffer.getvalue()


def rewrite(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


class Handmade:
    """A bundle that starts valid, with the delivered cell "save" and the refused cell "deny"."""

    def __init__(self, folder, platform="linux", display_server="x11", sha=SHA, clip=None):
        folder.mkdir(parents=True)
        self.folder = folder
        self._clip = clip
        self._place = {"platform": platform, "display_server": display_server}
        ready = {"source_sha": sha, "status": "ready", "duration_ms": 5, "message": ""}
        self.environment = [{"schema": "cua-e2e-environment/v2", **self._place, **ready}]
        self.cases, self.results = [], []
        self.add("save")
        self.add("deny", **REFUSAL)
        self.result("deny").update(observed_behavior="refused", refusal_code="background_occluded")

    def add(self, cell_id, **fields):
        contract = {
            "cell_id": cell_id,
            **self._place,
            **dict.fromkeys(["harness", "toolkit"], "editor"),
            "action": "left_click",
            "targeting": "ax",
            "delivery": "foreground",
            "scope": "window",
            "driver_route": "composite",
            "expected_behavior": {"kind": "deliver"},
            "oracles": ["fixture_state"],
        } | fields
        place = self.recording(cell_id).relative_to(self.folder)
        self.cases.append({"schema": "cua-e2e-case/v2", **contract})
        self.results.append(
            {
                "schema": "cua-e2e-result/v2",
                **contract,
                "test_status": "pass",
                "observed_behavior": "delivered",
                "passed_oracles": contract["oracles"],
                "duration_ms": 900,
                "message": "",
                "evidence": {
                    "video": f"{place}/recording.mp4",
                    "trajectory": f"{place}/trajectory.json",
                },
            }
        )
        self._record(cell_id)

    def _record(self, cell_id):
        recording, turn = self.recording(cell_id), self.turn(cell_id)
        turn.mkdir(parents=True)
        (recording / "recording.mp4").write_bytes(self._clip or clip_bytes())
        (recording / "session.json").write_text('{"schema_version": 1}')
        (recording / "cursor.jsonl").write_text('{"t_ms": 0, "x": 1, "y": 1}\n')
        (recording / "trajectory.json").write_text(
            '{"hosted_runner_console": {"status": "not_applicable"}}'
        )
        self.set_times(cell_id)
        click = {"tool": "click", "arguments": {"pid": 7}, "click_point": {"x": 3, "y": 4}}
        (turn / "action.json").write_text(json.dumps(click | {"result_error": False}))
        phases = {when: {"state": CAPTURED, "screenshot": CAPTURED} for when in ("before", "after")}
        evidence = {"schema": "cua-turn-evidence/v1", **phases, "click": CAPTURED}
        (turn / "evidence.json").write_text(json.dumps(evidence))
        for name in ("before_state", "after_state", "app_state"):
            (turn / f"{name}.json").write_text('{"elements": []}')
        for name in ("before", "after", "screenshot", "click"):
            (turn / f"{name}.png").write_bytes(image_bytes())

    def recording(self, cell_id="save"):
        return self.folder / "recordings" / f"{cell_id}-pid7-001"

    def turn(self, cell_id="save"):
        return self.recording(cell_id) / "turn-00001"

    def result(self, cell_id="save"):
        return next(result for result in self.results if result["cell_id"] == cell_id)

    def declare(self, cell_id="save", /, **fields):
        for record in (*self.cases, *self.results):
            if record["cell_id"] == cell_id:
                record.update(fields)

    def set_times(self, cell_id="save", status="finalized", times=(5000, 5250, 6000)):
        names = ("started_at_unix_ms", "baseline_ready_at_unix_ms", "finalized_at_unix_ms")
        video = {"status": status, **dict(zip(names, times, strict=True))}
        rewrite(self.recording(cell_id) / "trajectory.json", behavior_video=video)

    def fail(self, cell_id="save", message="it broke"):
        self.result(cell_id).update(
            test_status="fail", observed_behavior="error", passed_oracles=[], message=message
        )

    def skip(self, cell_id="save", message="no printer"):
        shutil.rmtree(self.recording(cell_id))
        self.result(cell_id).update(
            test_status="skip",
            observed_behavior="not_run",
            refusal_code=None,
            passed_oracles=[],
            message=message,
            evidence={},
        )

    def retry(self, cell_id="save", message="the dialog was late"):
        """Put a failed attempt before the result."""
        result, place = self.result(cell_id), f"recordings/{cell_id}-pid7-000"
        shutil.copytree(self.recording(cell_id), self.folder / place)
        evidence = {"video": f"{place}/recording.mp4", "trajectory": f"{place}/trajectory.json"}
        failure = {"schema": "desklane-failure/v1", "source": {"path": "test_x.py", "line": 3}}
        first = {"test_status": "fail", "observed_behavior": "no_effect", "message": message}
        last = {name: result[name] for name in ("test_status", "observed_behavior", "evidence")}
        result["attempts"] = [first | {"evidence": evidence, "failure": failure}, last]
        result["flaky"] = result["test_status"] == "pass" or None

    def abandon(self, cell_id):
        self.skip(cell_id, "the lane gave up")
        self.result(cell_id)["test_status"] = "environment_error"

    def break_recording(self, cell_id="save"):
        """As a recorder leaves it that died in the first turn."""
        self.fail(cell_id, "the recorder died")
        recording = self.recording(cell_id)
        (recording / "recording.mp4").rename(recording / "recording-partial.mkv")
        (recording / "recording-error.txt").write_text("the recorder died")
        for name in ("action.json", "evidence.json", "after.png"):
            (self.turn(cell_id) / name).unlink()
        del self.result(cell_id)["evidence"]["video"]

    def run_job(self, *, has_records=False, **fields):
        """Make it the lane of a command. That writes lane.json."""
        job = shutil.copytree(self.recording(), self.folder / "job")
        shutil.rmtree(job / "turn-00001")
        (job / "job.log").write_text("3 tests ran\n")
        if not has_records:
            self.drop_cells()
        files = {"log": "job.log", "video": "recording.mp4", "trajectory": "trajectory.json"}
        record = {"command": ["npm", "test"], "has_records": has_records, "exit_status": 0}
        paths = {kind: f"job/{name}" for kind, name in files.items()}
        return self.describe_lane(job=record | paths | fields)

    def drop_cells(self):
        self.cases.clear()
        self.results.clear()
        shutil.rmtree(self.folder / "recordings")

    def describe_lane(self, lanes=None, **fields):
        info = {
            "schema": "desklane-lane/v1",
            "lane": self.folder.name,
            "platform": self._place["platform"],
            "source_sha": self.environment[0]["source_sha"],
            "plan": {"name": "editor", "lanes": lanes or [self.folder.name]},
            "finished": True,
        }
        (self.folder / "lane.json").write_text(json.dumps(info | fields))
        return self

    def save(self):
        for name in ("environment", "cases", "results"):
            lines = [json.dumps(record) + "\n" for record in getattr(self, name)]
            (self.folder / f"{name}.jsonl").write_text("".join(lines))
        return self.folder
