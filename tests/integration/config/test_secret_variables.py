"""Which variables are masked, mistakes in secret_env, and real runs that rest on both."""

import json

import pytest
from support.projects import BIN, CALC

from desklane.config.load import load_project
from desklane.config.secret_variables import looks_secret, unset_warnings
from desklane.errors import UsageError
from desklane.redaction import redact

VALUE = "ghp_4f9A1c77e0B2"


def load(folder, top="", app=""):
    (folder / "lanes/native").mkdir(parents=True)
    (folder / "desklane.toml").write_text(
        f"{top}\n{CALC.replace('[lanes', app + chr(10) + '[lanes')}"
    )
    return load_project(folder)


@pytest.mark.parametrize(
    "variable",
    [
        *(f"{name}={VALUE}" for name in ("GITHUB_TOKEN", "PGPASSWORD", "STRIPE_KEY", "apiKey")),
        *(f"{name}={VALUE}" for name in ("SECRET_KEY_BASE", "DB_PASS", "npm_config__authToken")),
        "DB_PASSWORD=hunter2",
        "DB_PASSWORD=correct horse battery staple",
        "API_KEY=my-own-key",
        "AWS_SECRET_ACCESS_KEY=/JalrXUtnFEMI/K7MDENG/bPxRfiCY",
        "SECRET_URL=https://example.invalid/hooks/T024F9A1C77",
    ],
)
def test_a_variable_that_is_secret(variable):
    assert looks_secret(*variable.split("=", 1))


@pytest.mark.parametrize(
    "variable",
    [
        *(f"API_TOKEN={value}" for value in ("", "1", "true", "abc123", "disabled", "86400000")),
        *(f"{name}={VALUE}" for name in ("KEYBOARD_LAYOUT", "TOKENIZERS_PARALLELISM", "MONKEY")),
        *(f"{name}={VALUE}" for name in ("SSH_KEY_FILE", "PUBLIC_KEY", "CACHE_KEY", "PWD")),
        *(f"SSH_KEY={path}" for path in ("/usr/id_1", "~/.ssh/id_1", "keys/a1.pem", r"C:\k\id1")),
        "POSTGRES_PASSWORD=postgres",
        "GIT_CONFIG_KEY_0=safe.directory",
        "HOT_KEY=Ctrl+Shift+F5",
        "TOKEN_URL=https://example.invalid/oauth2/token",
    ],
)
def test_a_variable_that_is_not(variable):
    assert not looks_secret(*variable.split("=", 1))


def test_they_are_masked_by_default_but_their_common_parts_are_not(tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", VALUE)
    load(tmp_path, app='env = { DB_PASSWORD = "password123" }')
    assert redact(f"{VALUE} password123 password pass...") == "*** *** password pass..."


@pytest.mark.parametrize(
    ("written", "remedy"),
    [
        *((f'["{name}"]', "bare names") for name in ("$MINE", "${MINE}", "%MINE%", "$env:MINE")),
        (f'["{VALUE}"]', 'write "MINE"'),
        (f'["MINE={VALUE}"]', "put the value in a variable"),
        ('["MINE, OTHER"]', "one name an entry"),
        (f'"{VALUE}"', "a list of names"),
    ],
)
def test_a_mistake_in_secret_env_is_named_without_the_value(tmp_path, monkeypatch, written, remedy):
    monkeypatch.setenv("MINE", VALUE)
    with pytest.raises(UsageError, match=f"desklane.toml:1: secret_env .*{remedy}") as raised:
        load(tmp_path, f"secret_env = {written}")
    assert VALUE not in str(raised.value)


def test_a_mistake_in_an_env_table_shows_none_of_its_values(tmp_path):
    with pytest.raises(UsageError, match="put the value of PORT in quotes") as raised:
        load(tmp_path, app=f'env = {{ TOKEN = "{VALUE}", PORT = 80 }}')
    assert VALUE not in str(raised.value)


def test_a_name_that_is_set_nowhere_is_a_warning(tmp_path, monkeypatch):
    monkeypatch.setenv("EMPTY_IN_A_FORK", "")
    project = load(tmp_path, f'secret_env = ["API_TOKNE", "{VALUE}", "EMPTY_IN_A_FORK"]')
    assert [text.split(" names")[0] for text in unset_warnings(project)] == [
        "secret_env: API_TOKNE",
        "secret_env: entry 2",
    ]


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
