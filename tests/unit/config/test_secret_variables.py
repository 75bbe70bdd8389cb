"""Which variables are masked, and mistakes in secret_env."""

import pytest
from support.projects import CALC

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
