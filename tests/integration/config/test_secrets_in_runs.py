"""Real runs that mask the secrets in variables."""

import json

import pytest
from support.projects import BIN, CALC

VALUE = "ghp_4f9A1c77e0B2"


CELLS = """
@pytest.mark.cell(app="calc")
@pytest.mark.parametrize("token", [os.environ["API_TOKEN"]])
def test_log_in(app, token):
    print("it is", token[:4], end="")
    print(token[4:])
    assert not app.pid, "session-" + "7d1e90"
    app.get_by_label("Password").fill("swordfish")
"""


@pytest.fixture(scope="module")
def project(new_project):
    later = """
        from desklane import secret
        secret("session-" + "7d1e90")

        @pytest.mark.cell(app="calc")
        def test_later():
            pytest.skip("it is enough to be collected")
    """
    # A lane with a service runs beside no other, so the first has ended when the second starts.
    config = f"""secret_env = ["API_TOKNE"]\n{CALC}
        [lanes.later]
        paths = ["lanes/later"]
        [services.idle]
        command = ["sh", "-c", "echo up; sleep 600"]
        ready_log = "up"
    """
    project = new_project(config, CELLS)
    project.write_cells(later, "lanes/later/test_later.py")
    project.commit()
    project.env["API_TOKEN"] = VALUE
    return project


def test_a_run_leaks_nothing_that_any_of_its_lanes_learns(project):
    done = project.desklane("e2e")
    assert "API_TOKNE names no variable that is set" in done.output
    assert project.results()["calc-log_in-token"]["test_status"] == "fail"
    files = [path for path in (project.root / "artifacts").rglob("*") if path.is_file()]
    for value in (VALUE, "swordfish", "session-7d1e90"):
        assert [path for path in files if value.encode() in bytes(path) + path.read_bytes()] == []
    judged = json.loads(project.desklane("validate", project.bundle(), "--format=json").stdout)
    assert judged["verdict"] == "fail"


def test_plain_pytest_masks_what_it_does_not_capture(project):
    done = project.run(BIN / "pytest", "-s", "lanes/native", f"--basetemp={project.temp / 'base'}")
    assert ("it is ***\n" in done.output, "1 failed" in done.output) == (True, True), done.output
    assert (VALUE in done.output, "API_TOKNE names no" in done.output) == (False, True)
    assert project.leftovers() == []
