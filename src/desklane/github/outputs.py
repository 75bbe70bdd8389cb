"""Writes the step outputs and the step summary of GitHub Actions, and names its archives."""

import json
import os
from pathlib import Path

from desklane.records.run import Shard
from desklane.report.links import Archive, Links
from desklane.report.markdown.summary import render
from desklane.report.terminal import say
from desklane.validation.merge import Run

# GitHub drops a step summary of over 1 MiB whole.
MAX_SUMMARY_BYTES = 1_000_000
RUNNERS = {"linux": "ubuntu-24.04", "windows": "windows-2025", "macos": "macos-15"}


def archive_name(project: str, platform: str | None, lane: str, shard: Shard | None = None) -> str:
    # No lane has an @ in its name, so none can pass for another's shard.
    part = f"@{shard.index}-of-{shard.count}" if shard and shard.count > 1 else ""
    return f"desklane-{project}-{platform}-{lane}{part}"


def set_output(name: str, value: str) -> None:
    if path := os.environ.get("GITHUB_OUTPUT"):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(f"{name}={value}\n")


def write_step_summary(run: Run, folder: Path, links: Links | None = None) -> None:
    if not os.environ.get("GITHUB_STEP_SUMMARY"):
        return
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as file:
        room = max(MAX_SUMMARY_BYTES - file.tell(), 1)
        file.write(render(run, links or Links(folder, _archives(run)), room))


def _archives(run: Run) -> dict[str, Archive]:
    """Return each bundle's archive. One that can't be looked up links to the run's list."""
    server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
    repository, run_id = os.environ.get("GITHUB_REPOSITORY"), os.environ.get("GITHUB_RUN_ID")
    run_path = f"{repository}/actions/runs/{run_id}"
    archives = {}
    ids = _artifact_ids(run_path)
    for bundle in run.bundles:
        name = archive_name(run.title, bundle.platform, bundle.lane, bundle.shard)
        place = f"/artifacts/{ids[name]}" if name in ids else "#artifacts"
        archives[bundle.name] = Archive(name, f"{server}/{run_path}{place}")
    return archives


def _artifact_ids(run_path: str) -> dict[str, int]:
    # A matrix job can't pass its artifact's URL on: the jobs would overwrite one output.
    api, token = os.environ.get("GITHUB_API_URL"), os.environ.get("GITHUB_TOKEN")
    ids: dict[str, int] = {}
    if not (api and token):
        return ids
    import http.client
    import urllib.request

    try:
        for page in range(1, 11):
            url = f"{api}/repos/{run_path}/artifacts?per_page=100&page={page}"
            request = urllib.request.Request(url, headers={"Accept": "application/vnd.github+json"})
            request.add_unredirected_header("Authorization", f"Bearer {token}")
            with urllib.request.urlopen(request, timeout=20) as response:
                artifacts = json.load(response)["artifacts"]
            for artifact in artifacts:
                # The highest id is that of the latest attempt.
                ids[artifact["name"]] = max(int(artifact["id"]), ids.get(artifact["name"], 0))
            if len(artifacts) < 100:
                break
    except (OSError, http.client.HTTPException, ValueError, KeyError, TypeError) as error:
        say(f"can't list the run's artifacts, so links lead to its page: {error}", to_stderr=True)
    return ids
