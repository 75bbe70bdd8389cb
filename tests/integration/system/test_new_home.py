"""What an app finds in its new home: its toolchain, Java's folders, and a browser's profile."""

import os
import shutil
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from support.projects import finished

from desklane.config.model import AppConfig, DesktopConfig, Project
from desklane.desktop import start_desktop
from desklane.driver.readiness import wait_until_ready
from desklane.driver.running_app import RunningApp
from desklane.errors import AppError
from desklane.system.app_setup import toolchains

JAVA = """
public class Where {
    public static void main(String[] names) throws Exception {
        if (System.getProperty("kept") != null)
            java.util.prefs.Preferences.userRoot().node("where").flush();
        for (String name : names) System.out.println(System.getProperty(name));
    }
}
"""
# Chromium, with the rule of Google Chrome. It follows links in the folder that it is given.
CHROME = """#!/bin/sh
usual="$XDG_CONFIG_HOME/google-chrome"
folder="${CHROME_USER_DATA_DIR:-$usual}"
for word; do case "$word" in --user-data-dir=*) folder="${word#*=}";; esac; done
if [ "$(realpath -m "$folder")" = "$usual" ]; then echo "no debugging here" >&2; exit 1; fi
exec chromium '--host-resolver-rules=MAP * ~NOTFOUND' '--app=data:text/html,<p>hi' "$@"
"""
needs_java = pytest.mark.skipif(not shutil.which("javac"), reason="there is no JDK")


@pytest.fixture(scope="module")
def desktop(tmp_path_factory):
    log = tmp_path_factory.mktemp("desktop") / "desktop.log"
    with closing(start_desktop(DesktopConfig(size="640x480"), log)) as desktop:
        yield desktop


@pytest.fixture
def start(desktop, tmp_path):
    def start(*command, by_page=False, **keys):
        project = Project(
            config_file=tmp_path / "desklane.toml",
            name="x",
            desktop=DesktopConfig(),
            apps={"x": AppConfig(command=list(command), **keys)},
            lanes={},
            refusal_codes=[],
        )
        app = RunningApp(project, "x", desktop, tmp_path / "app.log", by_page=by_page)
        stack.callback(app.stop)
        return app

    with ExitStack() as stack:
        yield start


def last_words(app):
    """Return the last output of an app that ends without a window."""
    with pytest.raises(AppError, match="before it showed a window") as ended:
        wait_until_ready(app)
    return ended.value.details["stderr"]


@pytest.fixture
def real_home(tmp_path, monkeypatch):
    def fill(*folders, **files):
        for folder in folders:
            (home / folder).mkdir(parents=True)
        for name, text in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        return home

    home = tmp_path / "real"
    monkeypatch.setattr("os.environ", {"HOME": str(home), "PATH": os.environ["PATH"]})
    return fill


@pytest.mark.skipif(not shutil.which("rustup"), reason="there is no rustup")
def test_cargo_runs_an_app_in_the_new_home(start, tmp_path):
    (tmp_path / "Cargo.toml").write_text(
        '[package]\nname = "x"\nedition = "2021"\nversion = "0.1.0"\n'
        '[[bin]]\nname = "x"\npath = "x.rs"\n'
    )
    (tmp_path / "x.rs").write_text('fn main() { print!("{}", std::env::var("HOME").unwrap()) }')
    app = start("cargo", "run", "--quiet", "--offline")
    assert last_words(app) == str(app.home)


def test_toolchains_keep_their_folders_unless_the_user_has_moved_them(real_home, tmp_path):
    home = real_home(".cargo", ".rustup", ".npm", ".rbenv", ".gradle", "elsewhere/ccache")
    os.environ["XDG_CACHE_HOME"] = str(home / "elsewhere")
    base = {"HOME": str(tmp_path), "RUSTUP_HOME": "/opt", "NPM_CONFIG_CACHE": "/opt"}
    own = {"RBENV_ROOT": "/own", "JAVA_TOOL_OPTIONS": ""}
    moved = {"CCACHE_DIR": str(home / "elsewhere/ccache")}
    assert toolchains.xdg_toolchain_variables() == moved
    assert toolchains.for_app(base, own, "") == base | own | moved | {
        "CARGO_HOME": str(home / ".cargo"),
        "GRADLE_USER_HOME": str(home / ".gradle"),
        "GRADLE_OPTS": "-Dorg.gradle.daemon=false",
    }


def test_only_a_runner_gets_the_settings_of_its_tools(real_home, tmp_path):
    settings = '<settings xmlns="urn:x"><localRepository>${user.home}/jars</localRepository>'
    files = {".npmrc": "", ".tool-versions": "", ".m2/settings.xml": f"{settings}</settings>"}
    home = real_home(**files)

    def given(name, environment, *command):
        env = environment({"HOME": str(tmp_path / name)}, {}, *command)
        assert f"-Dmaven.repo.local={home}/jars " in env["JAVA_TOOL_OPTIONS"]
        copies = sorted(path.name for path in (tmp_path / name).rglob("*") if path.is_file())
        return copies, "npm_config_userconfig" in env

    both = [".tool-versions", "settings.xml"]
    assert given("npm", toolchains.for_app, "npm start") == ([".tool-versions"], False)
    assert given("maven", toolchains.for_app, "./mvnw javafx:run") == (both, False)
    assert given("runner", toolchains.for_runner) == (both, True)


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    (folder / "Where.java").write_text(JAVA)
    subprocess.run(["javac", folder / "Where.java"], check=True)
    return ["java", "-cp", str(folder), "Where"]


@needs_java
@pytest.mark.parametrize("toolkit", ["unknown", "java"])
def test_java_behind_a_wrapper_lives_in_the_new_home(start, java, toolkit):
    app = start("sh", "-c", '"$@"', "sh", *java, "user.home", "java.io.tmpdir", toolkit=toolkit)
    said = last_words(app)
    assert said.splitlines()[-2:] == [str(app.home), str(app.home / ".tmp")]
    assert "Picked up" not in said
    assert app.console.take().errors == []


@needs_java
def test_javas_folders_may_have_any_name_and_only_the_config_overrules_them(java, tmp_path):
    home = tmp_path / """a "b" c's"""
    elsewhere = f"-Duser.home={tmp_path}/other -Djava.util.prefs.userRoot={tmp_path}/other"
    base = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(tmp_path)}
    inherited = dict.fromkeys(["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"], f"{elsewhere} -Dkept=1")
    done = finished([*java, "user.home", "kept"], env=toolchains.for_app(base | inherited, {}, ""))
    assert done.stdout.splitlines() == [str(home), "1"]
    assert (home / ".java/.userPrefs/where").is_dir()
    own = toolchains.for_app(base, {"JAVA_TOOL_OPTIONS": elsewhere}, "")
    assert finished([*java, "user.home"], env=own).stdout == f"{tmp_path}/other\n"


@pytest.mark.parametrize("toolkit", ["chromium", "unknown"])
def test_chrome_can_be_debugged_and_its_usual_folder_still_reads(start, tmp_path, toolkit):
    (tmp_path / "chrome").write_text(CHROME)
    (tmp_path / "chrome").chmod(0o755)
    flags = ["--no-sandbox", "--no-first-run", "--remote-debugging-port=0"]
    app = start("./chrome", *(flags if toolkit == "unknown" else []), toolkit=toolkit, by_page=True)
    wait_until_ready(app)
    for folder in ("profile", ".config/chromium", ".config/google-chrome"):
        assert Path(app.home, folder, "Default").is_dir()


@pytest.mark.parametrize(
    ("toolkit", "flag", "env", "has_flag", "has_variable"),
    [
        ("chromium", "", {}, True, True),
        ("chromium", "--user-data-dir=seeded", {}, False, True),
        ("chromium", "", {"XDG_CONFIG_HOME": "seeded"}, False, False),
        ("electron", "", {}, False, False),
    ],
)
def test_a_profile_that_the_app_chose_stays(
    start, tmp_path, toolkit, flag, env, has_flag, has_variable
):
    (tmp_path / "run.sh").write_text(f'echo {flag} "$@" "variable=$CHROME_USER_DATA_DIR" | fmt')
    app = start("sh", "run.sh", toolkit=toolkit, env=env)
    words, profile = last_words(app).split(), app.home / "profile"
    assert (f"--user-data-dir={profile}" in words) == has_flag
    assert (f"variable={profile}" in words) == has_variable
