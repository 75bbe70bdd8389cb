"""`init` around what a folder has already. test_wheel.py takes its files on to a green run."""

import shutil
import tomllib
from pathlib import PurePosixPath

import yaml
from support.projects import BIN, CALC, REPOSITORY, finished, git

from desklane.authoring import templating

WORKFLOW = ".github/workflows/e2e.yml"


def contents(root):
    files = [path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts]
    return {str(path.relative_to(root)): path.read_bytes() for path in files}


def test_what_exists_is_kept_and_a_second_time_changes_nothing(new_project):
    project = new_project(None)
    project.write("run it.sh", "#!/bin/sh\nmousepad --disable-server &\n", executable=True)
    for name in ("noxfile.py", "tasks.py", WORKFLOW):
        project.write(name, "# mine\n")
    project.write("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "--no-such-flag"\n')
    (project.root / ".gitignore").write_bytes(b"caf\xe9\r\n.venv")
    git(project.root, "init", "--initial-branch=trunk")
    before = contents(project.root)

    done = project.desklane("init", "--", project.root / "run it.sh")
    assert done.returncode == 0, done.output
    after = contents(project.root)
    added = b"\r\n/artifacts/\r\n/.desklane/state/\r\n/.desklane/uploads/\r\n"
    added += b"/.nox/\r\n__pycache__/\r\n"
    assert after[".gitignore"] == before.pop(".gitignore") + added
    assert before.items() < after.items()
    assert tomllib.loads(after["desklane.toml"].decode())["apps"] == {
        "run-it": {"command": ["./run it.sh"], "toolkit": "gtk3"}
    }
    assert b'field.fill("desklane")' in after["lanes/native/test_run_it.py"]
    workflow = after[".github/workflows/desklane.yml"].decode()
    assert ('branches: ["trunk"]' in workflow, " mousepad\n" in workflow) == (True, True)
    for said in ("desklane.sessions import *", "desklane.tasks import *", "a commit to pin"):
        assert said in done.stdout

    again = project.desklane("init", "--", "./run it.sh")
    assert (again.returncode, "wrote" in again.stdout) == (0, False), again.output
    assert contents(project.root) == after
    assert project.leftovers() == []


def test_another_app_gets_its_table_printed_and_breaks_no_lane(new_project):
    project = new_project(None)
    config = CALC.replace("[apps", "[tool.desklane.apps").replace("[lanes", "[tool.desklane.lanes")
    project.write("pyproject.toml", f"[tool.desklane]\n{config}")
    project.write_cells("")
    done = project.desklane("init", "--", "mousepad")
    assert "[tool.desklane.apps.mousepad]" in done.stdout, done.output
    assert 'cell(app="mousepad")' in done.stdout
    assert "git init" in done.stdout
    assert not {"desklane.toml", "lanes/native/test_mousepad.py"} & contents(project.root).keys()


def test_an_app_that_fails_to_start_leaves_nothing(command, tmp_path):
    code, printed = command("init", "--", "sh", "-c", "echo no$((1+1))licence >&2; exit 9")
    assert (code, "status 9" in printed, "no2licence" in printed) == (3, True, True)
    assert list(tmp_path.iterdir()) == []


def test_the_workflow_of_a_subfolder_passes_the_linters(tmp_path):
    packages = [f"package-{number}" for number in range(20)]
    text = templating.workflow_text("./d.whl", packages, "c++", PurePosixPath("my app"))
    (path := tmp_path / "e2e.yml").write_text(text)
    assert yaml.safe_load(text)["defaults"]["run"]["working-directory"] == "my app"
    assert 'path: "my app/artifacts/run"' in text
    # `nox -s workflows` leaves its actionlint there.
    actionlint = [shutil.which("actionlint"), *REPOSITORY.glob(".nox/actionlint*/bin/actionlint")]
    for linter in [[BIN / "zizmor", "--offline"], *([found] for found in actionlint if found)]:
        done = finished([*linter, path])
        assert done.returncode == 0, done.output
