"""The e2e workflow's own steps, on this repository's config and apps, through to the merge."""

import json
import re
import shutil
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from support.actions import Player
from support.projects import REPOSITORY

from desklane.config.load import load_project
from desklane.run.shards import matrix_jobs

WORKFLOW = yaml.safe_load((REPOSITORY / ".github/workflows/e2e.yml").read_text())
SOURCES = ("lanes/apps", "preflight")
FILES = (".gitignore", "bootstrap", "constraints.txt", "desklane.toml", "pyproject.toml")
# `./bootstrap e2e` runs the whole matrix. Here a lane has a cell for each of these apps.
APPS = {"shared": ["chromium"], "native": ["gtk3", "galculator"], "capture": ["galculator"]}
LANES = list(APPS)
ARCHIVES = {
    "shared": "desklane-desklane-linux-shared",
    "native 1/2": "desklane-desklane-linux-native@1-of-2",
    "native 2/2": "desklane-desklane-linux-native@2-of-2",
    "capture": "desklane-desklane-linux-capture",
}
CELL = """
@pytest.mark.cell(app="{app}")
def test_{lane}_{app}(app):
    expect(app.get_by_role("button").first).to_be_visible()
"""
RUN_PAGE = "https://github.example/team/app/actions/runs/7"


class ArtifactList(BaseHTTPRequestHandler):
    def do_GET(self):
        is_right = self.path.startswith("/repos/team/app/actions/runs/7/artifacts?")
        is_allowed = self.headers["Authorization"] == "Bearer token" and self.server.is_up
        self.send_response(200 if is_right and is_allowed else 403)
        self.end_headers()
        listed = [{"id": n, "name": name} for n, name in enumerate(ARCHIVES.values(), 1)]
        self.wfile.write(json.dumps({"artifacts": listed}).encode())


@pytest.fixture(scope="module")
def api():
    with ThreadingHTTPServer(("127.0.0.1", 0), ArtifactList) as server:
        server.is_up = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def player(new_project, tmp_path_factory, api):
    origin = new_project(None)
    for name in SOURCES:
        shutil.copytree(
            REPOSITORY / name, origin.root / name, ignore=shutil.ignore_patterns("build")
        )
    for name in FILES:
        shutil.copy(REPOSITORY / name, origin.root)
    config = (origin.root / "desklane.toml").read_text()
    config = re.sub(rf"\[lanes\.(?!{'|'.join(LANES)})[\w-]+]\n(.+\n)*", "", config)
    config = re.sub(r"(min_cells|shards) = \d+\n", "", config)
    # Each of its shards has too few cells alone.
    split = "[lanes.native]\nshards = 2\nmin_cells = 2"
    origin.write("desklane.toml", config.replace("[lanes.native]", split))
    for lane, apps in APPS.items():
        cells = "".join(CELL.format(lane=lane, app=app) for app in apps)
        origin.write_cells(cells, f"lanes/{lane}/test_{lane}.py")
    origin.commit()
    env = origin.env | {
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_API_URL": f"http://127.0.0.1:{api.server_port}",
        "GITHUB_REPOSITORY": "team/app",
        "GITHUB_RUN_ID": "7",
        "GITHUB_SERVER_URL": "https://github.example",
        "no_proxy": "127.0.0.1",
    }
    player = Player(WORKFLOW, origin.root, tmp_path_factory.mktemp("runner"), env)
    plan = player.play("plan")
    assert not plan.failed, plan.log
    player.sha = plan.outputs["sha"]
    # The branch moves on while the lanes wait for a runner.
    origin.write("desklane.toml", "broken")
    player.context["github.sha"] = origin.commit()
    for matrix in player.matrix_of("lane"):
        lane = player.play("lane", matrix)
        assert not lane.failed, lane.log
        assert ("only a part" in lane.log) == (matrix["lane"] == "native")
    return player


def test_the_summary_links_every_video_to_its_lanes_archive(player):
    job = player.play("summary")
    assert not job.failed, job.log
    assert player.sha in job.summary
    assert "diagnostic" not in job.summary
    links = re.findall(r"\[`((\w+)/recordings/[^`]+\.mp4)`]\((.*?)\)", job.summary)
    assert Counter(lane for _, lane, _ in links) == {lane: len(APPS[lane]) for lane in LANES}
    assert f"{len(links)} delivered, 0 refused, 0 failed, 0 skipped" in job.summary
    addresses = {f"{RUN_PAGE}/artifacts/{n}": name for n, name in enumerate(ARCHIVES.values(), 1)}
    assert [url for _, _, url in links] == list(addresses)
    for path, _, url in links:
        assert (player.artifacts / addresses[url] / path).is_file()
    for name, archive in ARCHIVES.items():
        assert re.search(rf"\| `{name}` \| \[`{archive}`.*\) \| 1 video \|", job.summary)


@pytest.fixture
def lose_archives(player, monkeypatch, tmp_path):
    def lose(lanes):
        kept = shutil.copytree(player.artifacts, tmp_path / "kept")
        for lane in lanes:
            for name in (name for name in ARCHIVES if name.startswith(lane)):
                shutil.rmtree(kept / ARCHIVES[name])
        monkeypatch.setattr(player, "artifacts", kept)

    return lose


@pytest.mark.parametrize("lost", [LANES[:2], LANES], ids=["a-lone-archive", "no-archive"])
def test_lanes_that_left_no_archive_are_named_even_without_the_api(
    player, api, monkeypatch, lose_archives, lost
):
    monkeypatch.setattr(api, "is_up", False)
    lose_archives(lost)
    job = player.play("summary")
    assert job.failed
    assert re.findall(r'lane "(\w+)" is missing', job.summary) == lost
    assert (f"({RUN_PAGE}#artifacts)" in job.summary) == (lost != LANES)


def test_a_red_lane_stops_no_other_and_is_uploaded_and_summed_up(
    player, monkeypatch, lose_archives
):
    assert WORKFLOW["jobs"]["lane"]["strategy"]["fail-fast"] is False
    assert WORKFLOW["jobs"]["summary"]["if"] == "always()"
    lose_archives(["native 2/2"])
    assert 'shard 2/2 of lane "native" is missing' in player.play("summary").summary
    monkeypatch.setitem(player.env, "CC", "false")
    assert player.play("lane", player.matrix_of("lane")[2]).failed
    job = player.play("summary")
    assert job.failed
    assert 'the build of app "gtk3" exited' in job.summary
    assert "environment not ready" in job.summary.splitlines()[1]
    assert "| `native 1/2` | ✅ passed" in job.summary


def test_our_matrix_has_the_portable_lane_on_windows_and_macos():
    jobs = matrix_jobs(load_project(REPOSITORY), "0" * 40)
    abroad = [(job["lane"], job["platform"]) for job in jobs if job["platform"] != "linux"]
    assert abroad == [("portable", "windows"), ("portable", "macos")]
    steps = WORKFLOW["jobs"]["lane"]["steps"]
    assert any(step.get("run") == "./bootstrap.ps1 setup" for step in steps)
