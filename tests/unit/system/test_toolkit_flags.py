import pytest

from desklane.authoring import app_survey
from desklane.config.model import AppConfig, DesktopConfig
from desklane.driver.page import channels
from desklane.system.app_setup import toolkits
from desklane.system.machine import describe_machine

ACCESSIBLE = "--force-renderer-accessibility"


def arguments(command, toolkit="chromium", **appearance):
    app = AppConfig(command=command.split(), toolkit=toolkit)
    return toolkits.arguments_for(app, DesktopConfig(**appearance))


def test_flags_are_added_once_and_the_commands_own_value_stays():
    found = arguments(f"./run.sh {ACCESSIBLE} --lang=fr", locale="de_DE", theme="dark", scale=2)
    assert found[:2] == [ACCESSIBLE, "--lang=fr"]
    assert len({flag.partition("=")[0] for flag in found}) == len(found)
    assert {"--force-dark-mode", "--force-device-scale-factor=2", "--accept-lang=de-DE"} < {*found}
    assert arguments("galculator -x", "gtk3", theme="dark") == ["-x"]


@pytest.mark.parametrize(
    ("command", "start", "last"),
    [
        ("npm start", ["start", "--", ACCESSIBLE], None),
        ("npm start -- a", ["start", "--", "a", ACCESSIBLE], None),
        ("yarn start", ["start", ACCESSIBLE], None),
        ("electron -- page", [ACCESSIBLE], "page"),
    ],
)
def test_flags_go_where_the_app_gets_them(command, start, last):
    found = arguments(command, "electron")
    assert found[: len(start)] == start
    assert last in (None, found[-1])


@pytest.mark.parametrize(
    ("user", "has_namespaces", "is_off"), [(0, True, True), (9, False, True), (9, True, False)]
)
def test_the_sandbox_is_off_only_where_it_cant_start(monkeypatch, user, has_namespaces, is_off):
    monkeypatch.setattr("os.geteuid", lambda: user)
    monkeypatch.setattr(toolkits, "_has_user_namespaces", lambda: has_namespaces)
    assert ("--no-sandbox" in arguments("chromium")) == is_off
    app = AppConfig(command=["x"], toolkit="electron")
    expected = {"ELECTRON_DISABLE_SANDBOX": "1"} if is_off else {}
    assert toolkits.variables_for(app, {}) == expected


def test_electron_is_told_from_its_files(tmp_path):
    (tmp_path / "notes").touch(0o755)
    for command in (["npm", "start"], ["./notes"]):
        assert app_survey.toolkit_of_command(command, tmp_path) == "unknown"
    (tmp_path / "package.json").write_text('{"devDependencies": {"electron": "30"}}', "utf-16")
    (tmp_path / "resources").mkdir()
    (tmp_path / "resources/app.asar").touch()
    for command in (["npm", "start"], ["./notes"]):
        assert app_survey.toolkit_of_command(command, tmp_path) == "electron"


def test_the_machine_has_the_versions_of_installed_packages_only(monkeypatch, tmp_path):
    (tmp_path / "status").write_text(
        "Package: libgtk-3-0t64\nStatus: install ok installed\nSize: 1\nVersion: 3.24\n\n"
        "Package: xvfb\nStatus: deinstall ok config-files\nVersion: 21\n\n"
        "Package: openbox-menu\nStatus: install ok installed\nVersion: 1\n"
    )
    monkeypatch.setattr("desklane.system.machine._DPKG_STATUS", tmp_path / "status")
    facts = describe_machine()
    assert (facts["libgtk-3-0"], "xvfb" in facts, "openbox" in facts) == ("3.24", False, False)


@pytest.mark.parametrize(
    ("written", "known"),
    [
        *[("Chromium", "chromium"), ("chrome", "chromium"), ("GTK3", "gtk3"), ("gtk-2", "gtk2")],
        *[("swing", "java"), ("pyside6", "qt6"), ("Qt-WebEngine", "qtwebengine"), ("slint", None)],
    ],
)
def test_a_toolkit_is_known_in_any_spelling_and_keeps_its_label(written, known):
    app = AppConfig(command=["x"], toolkit=written)
    assert (app.known_toolkit, app.toolkit) == (known, written)
    assert (ACCESSIBLE in arguments("x", written)) == (known == "chromium")
    assert toolkits.misspelling_note(written) == ""


def test_a_misspelt_toolkit_is_pointed_out():
    assert 'did you mean "chromium"?' in toolkits.tree_hint("chromuim")


def test_gtk2_gets_its_modules_beside_the_apps_own():
    found = toolkits.variables_for(AppConfig(command=["x"], toolkit="gtk2"), {"GTK_MODULES": "own"})
    assert found == {"GTK_MODULES": "own:gail:atk-bridge"}
    assert "gail" in toolkits.tree_hint("GTK2")


@pytest.mark.parametrize("toolkit", ["qtwebengine", "qt6"])
def test_qt_webengine_opens_a_port_only_for_a_page_cell_and_on_loopback(toolkit):
    app = AppConfig(command=["x"], toolkit=toolkit)
    assert channels.qt_variables(app, "x", by_page=False) == {}
    (address,) = channels.qt_variables(app, "x", by_page=True).values()
    assert address.startswith("127.0.0.1:")
    assert channels.flag_for(app, "x") is None
