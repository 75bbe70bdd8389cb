from pathlib import Path

import pytest

from desklane.config.model import AppConfig, DesktopConfig
from desklane.system.app_setup import firefox


def prepare(home, command, **env):
    app = AppConfig(command=command.split(), toolkit="firefox", env=env)
    return firefox.prepare(app, DesktopConfig(), home, command)


def test_firefox_gets_a_profile_that_opens_no_notice(tmp_path):
    profile = Path(prepare(tmp_path, "firefox-esr my-profile.html")["XRE_PROFILE_PATH"])
    assert profile == tmp_path / "profile"
    assert 'dataSubmissionEnabled", false);' in (profile / "user.js").read_text()


@pytest.mark.parametrize(
    ("command", "env"),
    [("firefox --profile own", {}), ("firefox -P own", {}), ("firefox", {"HOME": "own"})],
)
def test_a_profile_of_the_users_choice_is_kept(tmp_path, command, env):
    variables = prepare(tmp_path, command, **env)
    assert "XRE_PROFILE_PATH" not in variables
    assert variables["GNOME_ACCESSIBILITY"] == "1"
    assert not any(tmp_path.iterdir())
