"""Plays a workflow's jobs on this machine: real `run:` steps, each job in a clone of its own."""

import json
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from support.projects import BIN, finished, git


@dataclass
class JobResult:
    outputs: dict = field(default_factory=dict)
    summary: str = ""
    log: str = ""
    failed: bool = False


class Player:
    """Stands in for the three actions and the few expressions that our workflow uses."""

    def __init__(self, workflow, origin, folder, env):
        self.workflow, self.origin, self.folder, self.env = workflow, origin, folder, env
        self.artifacts = folder / "artifacts"
        self.artifacts.mkdir()
        self.context = {"github.sha": git(origin, "rev-parse", "HEAD"), "github.token": "token"}
        self._jobs_played = 0

    def expand(self, text, context):
        def value(found):
            return next(filter(None, (context.get(n.strip()) for n in found[1].split("||"))), "")

        return re.sub(r"\$\{\{(.*?)}}", value, str(text))

    def matrix_of(self, name):
        source = self.workflow["jobs"][name]["strategy"]["matrix"]
        return json.loads(self.context[re.search(r"fromJSON\((.*)\)", source)[1]])["include"]

    def play(self, name, matrix=None):
        job, result = self.workflow["jobs"][name], JobResult()
        context = self.context | {f"matrix.{key}": item for key, item in (matrix or {}).items()}
        self._jobs_played += 1
        workspace = self.folder / f"job-{self._jobs_played}" / "work"
        workspace.mkdir(parents=True)
        for step in job["steps"]:
            if result.failed and step.get("if") != "always()":
                continue
            test = re.fullmatch(r"(\S+) ([=!])= '(\w+)'", step.get("if", ""))
            if test and (context[test[1]] == test[3]) != (test[2] == "="):
                continue
            if "run" in step:
                self._run(step, workspace, context, result)
            else:
                given = {key: self.expand(item, context) for key, item in step["with"].items()}
                action = re.match(r"actions/(checkout|upload|download)", step["uses"])[1]
                getattr(self, f"_{action}")(workspace, given)
        result.outputs = {k: self.expand(v, context) for k, v in job.get("outputs", {}).items()}
        self.context |= {f"needs.{name}.outputs.{k}": v for k, v in result.outputs.items()}
        return result

    def _run(self, step, workspace, context, result):
        outputs, summary = workspace.with_name("outputs"), workspace.with_name("summary")
        env = {key: self.expand(item, context) for key, item in step.get("env", {}).items()}
        for name, path in {"GITHUB_OUTPUT": outputs, "GITHUB_STEP_SUMMARY": summary}.items():
            path.write_text("")
            env[name] = str(path)
        done = finished(["bash", "-e", "-c", step["run"]], cwd=workspace, env=self.env | env)
        result.log += done.output
        result.summary += summary.read_text()
        result.failed |= done.returncode != 0
        for key, _, item in (line.partition("=") for line in outputs.read_text().splitlines()):
            context[f"steps.{step['id']}.outputs.{key}"] = item

    def _checkout(self, workspace, given):
        commit = given.get("ref") or self.context["github.sha"]
        git(workspace, "init", "--quiet")
        git(workspace, "fetch", "--quiet", "--depth=1", self.origin, commit)
        git(workspace, "checkout", "--quiet", "--detach", "FETCH_HEAD")
        # The environment that runs the tests serves as a .venv restored from a cache.
        (workspace / ".venv").mkdir()
        (workspace / ".venv/bin").symlink_to(BIN)
        sources = [
            (workspace / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")
        ]
        (workspace / ".venv/installed-from").write_bytes(b"".join(sources))

    def _upload(self, workspace, given):
        hidden = shutil.ignore_patterns(".*")
        shutil.copytree(workspace / given["path"], self.artifacts / given["name"], ignore=hidden)

    def _download(self, workspace, given):
        matches = list(self.artifacts.glob(given["pattern"]))
        for artifact in matches:
            subfolder = Path(artifact.name if len(matches) > 1 else "")
            shutil.copytree(artifact, workspace / given["path"] / subfolder)
