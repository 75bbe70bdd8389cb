"""Electron's download on its first start, with a fake of its npm package."""

import json
import shutil
from pathlib import PurePosixPath

import pytest
import yaml
from support.projects import BIN, CALC, ONE_CELL, finished

from desklane.authoring import templating
from desklane.authoring.requirements import find_node_setup
from desklane.config.load import load_project
from desklane.system.app_setup import electron

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="there is no Node.js")

PACKAGE = "node_modules/electron"
APP = '["node_modules/electron/cli.sh"]\ntoolkit = "electron"'
INSTALL = r"""
const fs = require("fs"), mirror = process.env.ELECTRON_MIRROR;
fs.appendFileSync(`${__dirname}/downloads`, `${process.env.HOME}\n`);
if (!mirror) { Error.stackTraceLimit = 50; throw new Error("no route to the release"); }
fs.mkdirSync(`${__dirname}/dist`);
fs.symlinkSync(mirror, `${__dirname}/dist/electron`);
fs.writeFileSync(`${__dirname}/path.txt`, "electron");
"""


@pytest.fixture
def project(new_project):
    project = new_project(CALC.replace('["galculator"]', APP))
    project.write(".gitignore", "node_modules\n")
    project.write("package.json", json.dumps({"devDependencies": {"electron": "42"}}))
    project.write(f"{PACKAGE}/install.js", INSTALL)
    project.write(f"{PACKAGE}/cli.sh", f"#!/bin/sh\nexec {PACKAGE}/dist/electron", executable=True)
    project.commit()
    return project


def downloads(project):
    return (project.root / PACKAGE / "downloads").read_text().splitlines()


def test_it_is_downloaded_once_in_the_real_home_before_any_start(project):
    project.write_cells(ONE_CELL + ONE_CELL.replace("seven", "again"))
    done = project.desklane("e2e", ELECTRON_MIRROR=shutil.which("galculator"))
    assert (done.returncode, done.output.count("downloading Electron")) == (0, 1), done.output
    assert downloads(project) == [project.env["HOME"]]


@pytest.mark.parametrize(
    "task", [["lane", "native"], ["inspect", "calc"], ["init", "--", f"{PACKAGE}/cli.sh"]]
)
def test_a_failed_download_is_told_with_its_cause_and_tried_once(project, command, task):
    code, printed = command(*task, cwd=project.root)
    assert code == 3, printed
    for part in ("download of Electron", "no route to the release", "ELECTRON_MIRROR"):
        assert part in printed
    assert len(downloads(project)) == 1


@pytest.mark.parametrize(
    ("app", "is_needed"),
    [
        ('["npm", "start"]', True),
        ('["make", "run"]\ntoolkit = "electron"', True),
        ('["galculator"]', False),
        ('["sh", "-c", "out/notes"]\ntoolkit = "electron"', False),
        (f'{APP}\nenv.ELECTRON_OVERRIDE_DIST_PATH = "/opt"', False),
    ],
)
def test_only_an_app_that_runs_the_npm_package_needs_it(project, app, is_needed):
    project.write("out/resources/app.asar", "")
    project.write("desklane.toml", CALC.replace('["galculator"]', app))
    package = electron.package_lacking_binary(load_project(project.root), "calc")
    assert package == (project.root / PACKAGE if is_needed else None)


@pytest.mark.parametrize(
    ("lock", "folder", "install"),
    [
        ("package-lock.json", "mon projet é", "npm ci"),
        ("../pnpm-lock.yaml", ".", "pnpm install --frozen-lockfile"),
        ("no-lock", "mon projet é", "npm install --no-package-lock"),
    ],
)
def test_the_workflow_installs_node_and_the_packages(project, tmp_path, lock, folder, install):
    for name in (lock, "../package.json"):
        project.write(name, "{}")
    node = find_node_setup(load_project(project.root), "calc", project.root.parent)
    text = templating.workflow_text("./d.whl", ["xvfb"], "main", PurePosixPath("x"), node)
    steps = {step.get("name"): step for step in yaml.safe_load(text)["jobs"]["lane"]["steps"]}
    version = steps["Install Node.js"]["with"]["node-version"]
    assert finished(["node", "--version"]).stdout.startswith(f"v{version}.")
    step = steps["Install the app's packages"]
    assert (step["working-directory"], step["run"].endswith(install)) == (folder, True)
    (tmp_path / "e2e.yml").write_text(text)
    audit = finished([BIN / "zizmor", "--offline", tmp_path / "e2e.yml"])
    assert audit.returncode == 0, audit.output
