import pytest
from support.projects import BIN, CALC, ONE_CELL, git

ASSERTING = """
@pytest.mark.cell(app="calc")
def test_asserting(app):
    app.get_by_role("button", name="7", exact=True).click()
    assert app.get_by_role("textbox").first.text().strip() == "7"
"""
UNCHECKED = """
import desklane

@pytest.mark.cell(app="calc")
def test_unchecked(app):
    print("it is", desklane.secret("hunter" + "2"))
    app.get_by_role("button", name="7", exact=True).click()
"""


def test_cells_run_and_build_from_above_the_project_despite_old_bytecode(new_project):
    built = 'command = ["./app"]\nbuild = ["ln", "-sf", "/usr/bin/galculator", "app"]'
    project = new_project(CALC.replace('command = ["galculator"]', built), ASSERTING + UNCHECKED)
    # This leaves bytecode in which an assert that holds tells nobody.
    project.run(BIN / "pytest", "--collect-only", "-p", "no:desklane.plugin")
    done = project.run(BIN / "pytest", cwd=project.root.parent)
    assert "1 failed, 1 passed" in done.output
    assert "checked nothing" in done.output
    assert "desklane evidence" in done.output
    assert "it is ***" in done.output
    assert not (project.root / "artifacts").exists()
    assert git(project.root, "status", "--short").split() == [
        "??",
        "app",
        "??",
        "lanes/native/__pycache__/",
    ]
    assert project.leftovers() == []


def test_the_plugin_does_nothing_in_a_project_without_cells(new_project):
    project = new_project(None)
    project.write(
        "test_other.py",
        """
        import sys

        def test_undisturbed(request):
            assert not request.config.getini("enable_assertion_pass_hook")
            assert not {"desklane.driver", "Xlib", "PIL", "msgspec"} & set(sys.modules)

        def test_no_such_fixture(app):
            pass
        """,
    )
    done = project.run(BIN / "pytest")
    assert "1 passed, 1 error" in done.output
    assert "fixture 'app' not found" in done.output


def test_a_cell_without_a_config_says_so(project):
    (project.root / "desklane.toml").unlink()
    done = project.run(BIN / "pytest")
    assert (done.returncode, "no desklane.toml" in done.output) == (4, True)


@pytest.mark.parametrize(
    ("mark", "hint"),
    [
        ('app="clac"', 'did you mean "calc"?'),
        ('"calc"', "write cell(app='calc')"),
        ('oracle=["pixels"]', 'did you mean "oracles"?'),
        ('oracles=["pixel"]', 'did you mean "pixels"?'),
        ('scope="windw"', 'did you mean "window"?'),
        ("oracles=[]", "declares no oracle"),
        ('cell_id="a b"', "letters, digits"),
        ('refuses=["nope"]', "is no refusal code"),
    ],
)
def test_a_wrong_mark_names_its_line(project, mark, hint):
    project.write_cells(ONE_CELL.replace('app="calc"', mark))
    done = project.run(BIN / "pytest")
    assert done.returncode == 4
    assert "lanes/native/test_calc.py:5" in done.output
    assert hint in done.output
