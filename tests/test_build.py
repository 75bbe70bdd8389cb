import pytest
from support.projects import CALC

BUILT = CALC.replace(
    'command = ["galculator"]',
    'command = ["./app"]\nbuild = ["sh", "make.sh"]\ninputs = ["make.sh", "src/**/*.c"]',
)


@pytest.fixture
def project(new_project):
    project = new_project(BUILT)
    project.write("make.sh", "echo run >> runs; echo compiling; touch app")
    project.write("src/deep/main.c", "one")
    return project


@pytest.fixture
def builds(project, command):
    def count():
        code, printed = command("build", cwd=project.root)
        assert code == 0, printed
        return (project.root / "runs").read_text().count("run")

    return count


def test_a_build_runs_again_only_when_something_changed(project, builds):
    assert [builds(), builds()] == [1, 1]
    assert "compiling" in (project.bundle("_build") / "build-calc.log").read_text()
    (project.root / "src/deep/main.c").touch()
    assert builds() == 1
    changes = [
        lambda: project.write("src/deep/main.c", "two"),
        lambda: project.write("src/other.c", ""),
        lambda: (project.root / "src/other.c").rename(project.root / "src/moved.c"),
        lambda: (project.root / "src/moved.c").unlink(),
        lambda: (project.root / "app").unlink(),
        lambda: project.write("desklane.toml", BUILT.replace('"sh", ', '"sh", "-e", ')),
    ]
    for count, change in enumerate(changes, start=2):
        change()
        assert [builds(), builds()] == [count, count]


def test_without_inputs_it_always_runs(project, builds):
    project.write("desklane.toml", BUILT.replace("inputs", "# inputs"))
    assert [builds(), builds()] == [1, 2]


def test_a_broken_build_is_never_taken_for_done(project, builds, command):
    builds()
    project.write("make.sh", "echo 'main.c:3: error' >&2; exit 2")
    for _ in range(2):
        code, printed = command("build", cwd=project.root)
        assert code == 3
        assert "exited with status 2" in printed
        assert "main.c:3: error" in printed


def test_an_input_that_matches_nothing_is_an_error(project, command):
    (project.root / "src/deep/main.c").unlink()
    code, printed = command("build", cwd=project.root)
    assert (code, '"src/**/*.c" matches no file' in printed) == (3, True)
