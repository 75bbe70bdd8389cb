"""The config and the workflow that `init` writes, and where they install desklane from."""

import tomllib
from pathlib import Path, PurePosixPath

import pytest
import yaml
from support.projects import REPOSITORY

from desklane.authoring import templating
from desklane.authoring.requirements import origin_of
from desklane.config.model import AppConfig

WORKFLOW = ".github/workflows/e2e.yml"
COMMIT = "c" * 40
GIT = {"vcs_info": {"vcs": "git", "commit_id": COMMIT, "requested_revision": "main"}}


@pytest.mark.parametrize(
    ("record", "requirement", "caveat"),
    [
        ({"url": "https://h.invalid/d.git", **GIT}, f"git+https://h.invalid/d.git@{COMMIT}", ""),
        ({"url": "https://TOKEN@h.invalid/d", **GIT}, f"git+https://h.invalid/d@{COMMIT}", "cred"),
        (
            {"url": "ssh://git:pw@h.invalid/d", "subdirectory": "py", **GIT},
            f"git+ssh://git@h.invalid/d@{COMMIT}#subdirectory=py",
            "credentials",
        ),
        ({"url": "https://h.invalid/d.whl?token=TOKEN"}, "https://h.invalid/d.whl", "credentials"),
        ({"url": "file:///src/d", **GIT}, f"git+file:///src/d@{COMMIT}", "runner lacks"),
        ({"url": "file:///my%20src", "dir_info": {"editable": True}}, "file:///my%20src", "lacks"),
        ({"url": "file:///app/vendor/d.whl"}, "./vendor/d.whl", "commit ./vendor/d.whl"),
    ],
)
def test_desklane_is_installed_from_where_it_came(record, requirement, caveat):
    origin = origin_of(record, Path("/app"), Path("/app"))
    is_named = not requirement.startswith(("./", "git+file"))
    assert origin.requirement == "desklane @ " * is_named + requirement
    assert (caveat in origin.caveat, bool(origin.caveat)) == (True, bool(caveat))
    assert "TOKEN" not in origin.caveat


def test_any_command_survives_the_config():
    app = AppConfig(command=["a b", "\"'\\\n\x7f\x1b", "é😀"])
    written = tomllib.loads(templating.config_text("x", "y.z", app, ".", {}))
    assert written["apps"] == {"y.z": {"command": app.command}}


def test_the_workflow_is_ours_but_for_how_it_installs():
    text = templating.workflow_text("./d.whl", ["xvfb"], "main", PurePosixPath())
    generated, ours = yaml.safe_load(text), yaml.safe_load((REPOSITORY / WORKFLOW).read_text())
    assert generated.pop("env") == {"DESKLANE": "./d.whl"}
    for job in (*generated["jobs"].values(), *ours["jobs"].values()):
        job["steps"] = [
            step
            for step in job["steps"]
            if not step.get("name", step.get("run", "")).startswith(("Install", "./bootstrap"))
        ]
    assert generated == ours
