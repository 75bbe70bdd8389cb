"""A run worth uploading, and ways to look at its copies."""

import hashlib
import json
import re
import socket
from contextlib import contextmanager

from support.bundles import Handmade
from support.projects import REPOSITORY

# A sample, so that the S3 tests need no ffmpeg and can run while CI still installs it.
CLIP = min((REPOSITORY / "tests/samples").rglob("*.mp4")).read_bytes()


def red_run(top):
    """Two lanes. In each, "save" fails and "deny" passes."""
    lanes = [Handmade(top / name, clip=CLIP) for name in ("native", "shared")]
    for lane in lanes:
        lane.describe_lane(["native", "shared"]).fail()
        lane.save()
    return lanes


@contextmanager
def closed_port():
    """A port of ours on loopback that refuses every connection."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def assert_complete(files):
    """The manifest lists exactly the other files, as they are."""
    manifest = json.loads(files["manifest.json"])
    assert {entry["path"]: (entry["size"], entry["sha256"]) for entry in manifest["files"]} == {
        name: (len(data), hashlib.sha256(data).hexdigest())
        for name, data in files.items()
        if name != "manifest.json"
    }
    return manifest


def links_in(markdown):
    return set(re.findall(r"\]\(([^)\s]+)\)", markdown))


def last_said(label, printed):
    return re.findall(rf"^{label}: (.*)$", printed, re.M)[-1]
