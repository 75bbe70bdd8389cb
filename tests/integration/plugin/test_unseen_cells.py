"""Cells that pytest would pass over are errors, in a lane and under plain pytest."""

import pytest
from support.projects import BIN, ONE_CELL

MARKED = 'calc = pytest.mark.cell(app="calc")\n'
FILES = {
    "test_calc.py": ONE_CELL + ONE_CELL,
    "test_classes.py": """
from shared import Mixin, test_shared
pytestmark = pytest.mark.cell(app="calc")

class TestKeys(Mixin):
    def test_one(self): ...
    def test_one(self): ...

class TestTwice:
    def test_two(self): ...

class TestTwice:
    def test_three(self): ...

def test_outer(app):
    def test_inner(app): ...

if os.name == "nt":
    def test_either(): ...
else:
    def test_either(): ...

@pytest.mark.cell(app="calc")
def misnamed(): ...
""",
    "calc_cells.py": f"{MARKED}@calc\ndef test_by_alias(app): ...",
    "more/tests.py": 'pytestmark = [pytest.mark.cell(app="calc")]\ndef test_by_module(app): ...',
    "shared.py": f"""{MARKED}
@calc
def test_shared(app): ...

@calc
class Mixin:
    def test_mixed(self): ...

def test_connection(app): ...
""",
    "broken.py": "def (:",
    "env/pyvenv.cfg": "",
    "env/cells.py": ONE_CELL,
}
MISTAKES = [
    "test_calc.py:6: test_seven never runs, because line 11 gives its name",
    "test_one never runs",
    "TestTwice never runs",
    "test_inner never runs, because it is inside test_outer",
    "misnamed is marked as a cell",
    "calc_cells.py:6: test_by_alias is a cell, but pytest doesn't collect its file",
    "more/tests.py:5: test_by_module is a cell",
]


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project()
    for name, source in FILES.items():
        project.write_cells(source, f"lanes/native/{name}")
    project.write("test_notes.txt", ">>> 1\n1\n")
    project.write_cells(ONE_CELL, "lanes/native/test_sound.py")
    return project


@pytest.mark.parametrize(
    ("command", "status"), [("desklane lane native --list", 2), ("pytest --collect-only -q", 4)]
)
def test_each_lost_cell_is_named_and_no_other(project, command, status):
    program, *arguments = command.split()
    done = project.run(BIN / program, *arguments)
    assert done.returncode == status, done.output
    assert [mistake for mistake in MISTAKES if mistake not in done.stderr] == []
    assert done.stderr.count("lanes/native/") == len(MISTAKES), done.stderr


def test_plain_pytest_minds_only_what_it_was_asked_for(project):
    done = project.run(BIN / "pytest", "--collect-only", "lanes/native/test_sound.py")
    assert done.returncode == 0, done.output
