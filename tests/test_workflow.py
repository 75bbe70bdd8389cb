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

WORKFLOW = yaml.safe_load((REPOSITORY / ".github/workflows/e2e.yml").read_text())
SOURCES = ("lanes/apps", "preflight")
FILES = (".gitignore", "bootstrap", "constraints.txt", "desklane.toml", "pyproject.toml")
# `./bootstrap e2e` runs the whole matrix. Here a lane has a cell for each of these apps.
APPS = {"shared": ["chromium"], "native": ["gtk3", "galculator"], "capture": ["galculator"]}
LANES = list(APPS)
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
        listed = [{"id": n, "name": f"desklane-desklane-linux-{x}"} for n, x in enumerate(LANES, 1)]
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
    origin.write("desklane.toml", re.sub(r"min_cells = \d+", "min_cells = 1", config))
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
    return player


def test_the_summary_links_every_video_to_its_lanes_archive(player):
    job = player.play("summary")
    assert not job.failed, job.log
    assert player.sha in job.summary
    assert "diagnostic" not in job.summary
    links = re.findall(r"\[`((\w+)/recordings/[^`]+\.mp4)`]\((.*?)\)", job.summary)
    assert Counter(lane for _, lane, _ in links) == {lane: len(APPS[lane]) for lane in LANES}
    assert f"{len(links)} delivered, 0 refused, 0 failed, 0 skipped" in job.summary
    for path, lane, url in links:
        assert url == f"{RUN_PAGE}/artifacts/{LANES.index(lane) + 1}"
        assert (player.artifacts / f"desklane-desklane-linux-{lane}" / path).is_file()
    for lane, videos in {"shared": "1 video", "native": "2 videos", "capture": "1 video"}.items():
        assert re.search(rf"\| `{lane}` \| \[`desklane-.*\) \| {videos} \|", job.summary)


@pytest.fixture
def lose_archives(player, monkeypatch, tmp_path):
    def lose(lanes):
        kept = shutil.copytree(player.artifacts, tmp_path / "kept")
        for lane in lanes:
            shutil.rmtree(kept / f"desklane-desklane-linux-{lane}")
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
    lose_archives(["native"])
    monkeypatch.setitem(player.env, "CC", "false")
    assert player.play("lane", player.matrix_of("lane")[1]).failed
    job = player.play("summary")
    assert job.failed
    assert 'the build of app "gtk3" exited' in job.summary
    assert "| `shared` | ✅ passed" in job.summary
