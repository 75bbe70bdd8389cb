"""A new user's way: the wheel with only its own dependencies, the README, and a red run's zip."""

import os
import re
import shlex
import shutil
import sys
import zipfile

from support.projects import BIN, REPOSITORY, finished, git, read_lines


def install_wheel(folder):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder]
    assert finished([*build, REPOSITORY]).returncode == 0
    (wheel,) = folder.glob("*.whl")
    top_names = {re.split("[-/]", name)[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert top_names == {"desklane"}
    venv = folder / "venv"
    assert finished([sys.executable, "-m", "venv", "--without-pip", venv]).returncode == 0
    pins = ["--constraint", REPOSITORY / "constraints.txt"]
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    installed = finished([*pip, "install", "--no-compile", *pins, wheel], env=without_source())
    assert installed.returncode == 0, installed.output
    return wheel, venv / "bin"


def without_source():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def test_from_init_to_green_and_from_red_to_another_clone(new_project, tmp_path):
    wheel, programs = install_wheel(tmp_path)
    project = new_project(None)
    project.env.pop("PYTHONPATH", None)
    project.commit()
    readme = (REPOSITORY / "README.md").read_text()
    commands = re.findall(r"^desklane (.*?) +#", readme, re.M)
    assert [command.split()[0] for command in commands] == ["init", "e2e"]
    for command in commands:
        done = project.run(programs / "desklane", *shlex.split(command))
        assert done.returncode == 0, done.output
    assert "1 delivered" in done.stdout
    for name in ("noxfile.py", ".github/workflows/e2e.yml"):
        assert f'"desklane @ {wheel.as_uri()}"' in (project.root / name).read_text()
    for check in (["check", "--select=E,F,I,B,UP,RUF", "--ignore=E501"], ["format", "--check"]):
        done = project.run(BIN / "ruff", *check, "--isolated", "--no-cache")
        assert done.returncode == 0, done.output

    cell = re.search(r"```python\n(.*?)```", readme, re.S)[1]
    project.write("lanes/native/test_calc.py", cell.replace('"42"', '"43", timeout=200'))
    sha = project.commit()
    red = project.run(programs / "nox", "-s", "e2e", "--", "--artifact-dir", tmp_path / "run")
    assert (red.returncode, "found:    '42'" in red.output) == (1, True), red.output
    archive = shutil.make_archive(tmp_path / "download", "zip", tmp_path / "run")
    project.write("lanes/native/test_calc.py", cell)
    project.commit()

    git(tmp_path, "clone", project.root, clone := tmp_path / "clone")
    done = project.run(programs / "desklane", "repro", archive, cwd=clone)
    assert (done.returncode, "found:    '42'" in done.output) == (1, True), done.output
    assert "differs in nothing" in done.stdout
    results = read_lines(clone / "artifacts/repro" / sha[:12] / "native/results.jsonl")
    assert [(r["cell_id"], r["test_status"]) for r in results] == [("calc-multiply", "fail")]
    assert git(clone, "status", "--porcelain") == ""
    assert project.leftovers() == []
