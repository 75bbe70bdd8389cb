"""A user's project in a git repository, and desklane run in it as a user would."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil

REPOSITORY = Path(__file__).parents[2]
BIN = Path(sys.executable).parent

CALC = """\
name = "calc"

[apps.calc]
command = ["galculator"]

[lanes.native]
paths = ["lanes/native"]
"""
HEADER = "import os, signal, subprocess, time\nimport pytest\nfrom desklane import expect\n"
ONE_CELL = """
@pytest.mark.cell(app="calc")
def test_seven(app):
    app.get_by_role("button", name="7", exact=True).click()
    expect(app.get_by_role("textbox").first).to_have_text("7")
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(
        ["git", *identity, "-c", "commit.gpgsign=false", *map(str, arguments)],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def read_lines(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return [json.loads(line) for line in lines]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return value


def finished(command, **options):
    """Run a command to its end. `output` is stdout and stderr together."""
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=400, **options
    )
    done.output = done.stdout + done.stderr
    return done


class Project:
    """`temp` is its TMPDIR, and also marks the processes that its runs start."""

    def __init__(self, root, temp):
        self.root, self.temp = root, temp
        self.env = {**os.environ, "TMPDIR": str(temp), "DESKLANE_TEST_MARK": str(temp)}
        self.env["PATH"] = f"{BIN}:{os.environ['PATH']}"
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        root.mkdir(parents=True, exist_ok=True)

    def write(self, name, text, executable=False):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        path.chmod(0o755 if executable else 0o644)
        return path

    def write_cells(self, source, name="lanes/native/test_calc.py"):
        return self.write(name, HEADER + textwrap.dedent(source))

    def copy_fixture_apps(self):
        ignored = shutil.ignore_patterns("build")
        return shutil.copytree(REPOSITORY / "lanes/apps", self.root / "apps", ignore=ignored)

    def commit(self, repository=None):
        if not ((repository or self.root) / ".git").exists():
            git(repository or self.root, "init", "--quiet", "--initial-branch=main")
        git(self.root, "add", "--all")
        git(self.root, "commit", "--quiet", "--allow-empty", "--message=test")
        return git(self.root, "rev-parse", "HEAD")

    def shim(self, program, body):
        """Put a script ahead of a program on PATH. $REAL is the program itself."""
        folder = self.root.parent / "shims"
        folder.mkdir(exist_ok=True)
        real = shlex.quote(shutil.which(program))
        (folder / program).write_text(f"#!/bin/sh\nREAL={real}\n{textwrap.dedent(body)}\n")
        (folder / program).chmod(0o755)
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def run(self, *command, cwd=None, **env):
        return finished(command, cwd=cwd or self.root, env=self.env | env)

    def desklane(self, *arguments, **options):
        done = self.run(BIN / "desklane", *arguments, **options)
        assert "Traceback (most recent call last)" not in done.output, done.output
        return done

    def bundle(self, lane="native"):
        return self.root / "artifacts/calc/linux" / lane

    def results(self, lane="native"):
        return {r["cell_id"]: r for r in read_lines(self.bundle(lane) / "results.jsonl")}

    def recording(self, cell_id):
        return (self.bundle() / self.results()[cell_id]["evidence"]["trajectory"]).parent

    def leftovers(self):
        """Processes and temporary files of this project's runs."""
        marked = [
            " ".join(process.info["cmdline"] or [])
            for process in psutil.process_iter(["environ", "cmdline"])
            if (process.info["environ"] or {}).get("DESKLANE_TEST_MARK") == str(self.temp)
        ]
        return marked + [path.name for path in self.temp.glob("desklane-*")]
