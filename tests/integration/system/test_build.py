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


@pytest.mark.parametrize(
    ("command_line", "harmed"),
    [
        ('["./app"]', "app"),
        ('["sh", "start.sh"]', "dist/lib/main.js"),
        ('["sh", "--app=dist"]', "dist/lib/added.js"),
    ],
)
def test_a_build_runs_again_when_its_output_was_replaced(project, builds, command_line, harmed):
    project.write("desklane.toml", BUILT.replace('["./app"]', command_line))
    script = "echo run >> runs; mkdir -p dist/lib; echo new | tee app > dist/lib/main.js"
    project.write("make.sh", script)
    builds()
    (project.root / "dist/lib/main.js").touch()
    project.write("notes.txt", "no output")
    assert builds() == 1
    project.write(harmed, "old\n")
    assert [builds(), builds()] == [2, 2]


def test_make_rebuilds_a_replaced_output_that_looks_newer(project, builds):
    project.write("make.sh", "echo run >> runs; make")
    (project.root / "Makefile").write_text("app: src/deep/main.c\n\tcp $< $@\n")
    builds()
    project.write("app", "old")
    builds()
    assert (project.root / "app").read_text() == "one"


def test_a_build_whose_output_is_elsewhere_always_runs(project, command, tmp_path):
    project.write("make.sh", f"echo run >> {tmp_path}/runs")
    assert [command("build", cwd=project.root)[0] for _ in range(2)] == [0, 0]
    assert (tmp_path / "runs").read_text() == "run\nrun\n"


def test_an_input_behind_a_link_counts(project, builds, tmp_path):
    project.write("desklane.toml", BUILT.replace("src/**/*.c", "src"))
    (project.root / "src/shared").symlink_to(tmp_path)
    (project.root / "src/loop").symlink_to(project.root / "src")
    (tmp_path / "util.c").write_text("one")
    assert [builds(), builds()] == [1, 1]
    (tmp_path / "util.c").write_text("two")
    assert builds() == 2


def test_a_users_build_folder_stays_as_it_is(project, command):
    mine = project.write("out/_build/build-calc.log", "mine")
    assert command("build", "--artifact-dir", "out", cwd=project.root)[0] == 0
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")
    assert "compiling" in (project.root / "out/_build-2/build-calc.log").read_text()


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
