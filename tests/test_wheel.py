"""The wheel, with only its own dependencies, runs the README's example in a new repository."""

import re
import sys
import zipfile

from support.projects import REPOSITORY, finished


def test_the_readmes_example_is_green_and_then_red(new_project, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    assert finished([*build, REPOSITORY]).returncode == 0
    (wheel,) = tmp_path.glob("*.whl")
    top_names = {re.split("[-/]", name)[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert top_names == {"desklane"}
    venv = tmp_path / "venv"
    assert finished([sys.executable, "-m", "venv", "--without-pip", venv]).returncode == 0
    pins = ["--constraint", REPOSITORY / "constraints.txt"]
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    installed = finished([*pip, "install", "--no-compile", *pins, wheel])
    assert installed.returncode == 0, installed.output

    readme = (REPOSITORY / "README.md").read_text()
    config, cell = (
        re.search(rf"```{kind}\n(.*?)```", readme, re.S)[1] for kind in ("toml", "python")
    )
    project = new_project(None)
    project.write("desklane.toml", config)
    for answer, code, said in [("42", 0, "1 delivered"), ("43", 1, "found:    '42'")]:
        project.write("lanes/native/test_calc.py", cell.replace("42", answer))
        project.commit()
        done = project.run(venv / "bin/desklane", "e2e")
        assert done.returncode == code, done.output
        assert said in (project.bundle() / "summary.md").read_text()
    assert len(list(project.root.glob(".desklane/uploads/*/manifest.json"))) == 2
