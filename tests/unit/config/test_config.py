import pytest
from support.projects import CALC

from desklane.config.load import load_project

COMMAND = 'command = ["galculator"]'
JOB = CALC + '[lanes.job]\ncommand = ["true"]\n'
API = CALC + '[services.api]\ncommand = ["true"]\n'
PORT = "ready_port = 8080\n"
MISTAKES = {
    "key": (CALC.replace("command", "comand"), ":4: apps.calc.comand", 'did you mean "command"?'),
    "table": (CALC.replace("[lanes.", "[lane."), ":6: lane is an unknown", 'mean "lanes"?'),
    "string command": (
        CALC.replace('["galculator"]', '"galculator -v"'),
        ":4: apps.calc.command",
        'write ["galculator", "-v"]',
    ),
    "empty command": (CALC.replace('["galculator"]', "[]"), ":4:", "a list of strings"),
    "no command": (CALC.replace(COMMAND, ""), ":3: apps.calc.command is missing", "add it"),
    "no name": (CALC.replace('name = "calc"', ""), "name is missing", "add it"),
    "name leaves": (CALC.replace('"calc"', '"../up"'), ":1: name", "letters, digits"),
    "lane leaves": (CALC.replace("lanes.native", 'lanes.".."'), "bad name", "letters, digits"),
    "lanes clash": (CALC + '[lanes.NATIVE]\npaths = ["lanes"]', ":8:", "rename it"),
    "late name": (CALC + 'name = "x"', ":8: lanes.native.name", "move it above"),
    "timeout": (CALC + 'timeout = "30s"', ":8: lanes.native.timeout", "number of seconds"),
    "quoted number": (CALC + 'min_cells = "3"', ":8:", "without quotes"),
    "boolean timeout": (CALC + "timeout = true", ":8:", "number of seconds"),
    "nan timeout": (CALC + "timeout = nan", ":8:", "number of seconds"),
    **{
        f"build_timeout {value}": (
            CALC.replace(COMMAND, f'{COMMAND}\nbuild = ["make"]\nbuild_timeout = {value}'),
            ":6: apps.calc.build_timeout can't be",
            "a number of seconds above 0 and up to 86400",
        )
        for value in ('"30m"', '"600"', "0", "-1", "true", "nan", "inf", "86401")
    },
    "size": (CALC + '[desktop]\nsize = "big"', ":9: desktop.size", '"1280x800"'),
    "env": (CALC.replace(COMMAND, COMMAND + "\nenv = { A = 1 }"), ":5:", "table of strings"),
    "path": (CALC.replace("lanes/native", "lanes/nativ"), ":7:", 'did you mean "lanes/native"?'),
    "backslash": (CALC.replace('"lanes/native"', "'lanes\\native'"), ":7:", "with /"),
    "cwd": (CALC.replace(COMMAND, COMMAND + '\ncwd = "lane"'), ":5:", 'did you mean "lanes"?'),
    "inputs alone": (CALC.replace(COMMAND, COMMAND + '\ninputs = ["a"]'), ":5:", "add a build"),
    "unnamed app": (CALC.replace("[apps.calc]", "[apps]"), ":4:", "[apps.NAME]"),
    "syntax": (CALC.replace('"calc"', '"calc'), ":1: not valid TOML", "check the quotes"),
    "curly quotes": (CALC.replace('"calc"', "\u201ccalc\u201d"), ":1:", "plain quote"),
    "no apps": (CALC.replace("[apps.calc]\n" + COMMAND, ""), "apps is missing", "[apps.NAME]"),
    "paths and command": (CALC + 'command = ["true"]', ":7: lanes.native.paths", "two lanes"),
    "command retries": (JOB + "retries = 1", ":10: lanes.job.retries", "can't go with a command"),
    "command shards": (JOB + "shards = 2", ":10: lanes.job.shards", "can't go with a command"),
    "cells env": (CALC + 'env = { A = "1" }', ":8: lanes.native.env", "in [apps.NAME]"),
    "job min_cells": (JOB + "records = false\nmin_cells = 2", ":11:", "records = false"),
    "lane app": (JOB + 'apps = ["clac"]', ":10: lanes.job.apps", 'did you mean "calc"?'),
    "lane cwd": (JOB + 'cwd = "lane"', ":10: lanes.job.cwd", 'did you mean "lanes"?'),
    "lane service": (CALC + 'services = ["db"]', ":8: lanes.native.services", "[services.NAME]"),
    "no check": (API, ":8: services.api has no readiness check", "ready_port"),
    "two checks": (API + PORT + 'ready_log = "up"', ":11: services.api.ready_log", "keep one"),
    "check's name": (API + "port = 80", ":10: services.api.port", "one of ready_port"),
    "port": (API + "ready_port = 70000", ":10:", "from 1 to 65535"),
    "quoted port": (API + 'ready_port = "80"', ":10:", "without quotes"),
    "far url": (API + 'ready_url = "http://example.invalid/"', ":10:", "on loopback"),
    "url's port": (API + 'ready_url = "http://localhost:65536"', ":10:", "on loopback"),
    "blank line": (API + 'ready_log = " "', ":10:", "part of one line"),
    "one port": (API + PORT + f"[services.b]\n{COMMAND}\n{PORT}", ":11:", "write {port}"),
}


@pytest.mark.parametrize(("text", "place", "hint"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_gets_one_line_with_its_place_and_a_way_out(project, command, text, place, hint):
    project.write("desklane.toml", text)
    code, printed = command("e2e", cwd=project.root)
    assert code == 2
    assert printed.count("\n") == 1
    assert "desklane.toml" in printed
    assert place in printed
    assert hint in printed
    assert not (project.root / "artifacts").exists()


@pytest.mark.parametrize("name", ["desklane.toml", "pyproject.toml"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_config_saved_on_windows_reads_as_clean(project, name, encoding):
    clean = load_project(project.root)
    (project.root / "desklane.toml").unlink()
    nested = "[tool.desklane]\n" + CALC.replace("\n[", "\n[tool.desklane.")
    text = CALC if name == "desklane.toml" else nested
    (project.root / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    loaded = load_project(project.root / "lanes/native")
    assert (loaded.name, loaded.apps, loaded.lanes) == (clean.name, clean.apps, clean.lanes)


@pytest.mark.parametrize("name", ["desklane.toml", "pyproject.toml"])
@pytest.mark.parametrize("encoding", ["cp1252", "iso-8859-15"])
@pytest.mark.parametrize("sign", ["é", "€"])
def test_a_config_in_another_encoding_gets_the_remedy(project, command, name, encoding, sign):
    (project.root / "desklane.toml").unlink()
    (project.root / name).write_text(f"# {sign}\n[tool.desklane]\n", encoding)
    code, printed = command("e2e", cwd=project.root)
    assert (code, name in printed, "save the file as UTF-8" in printed) == (2, True, True)


def test_a_lane_takes_its_defaults_from_the_project(project):
    project.write("desklane.toml", JOB + API.removeprefix(CALC) + PORT)
    lanes = load_project(project.root).lanes
    assert (lanes["job"].apps, lanes["job"].timeout, lanes["native"].timeout) == (
        ["calc"],
        1800,
        60,
    )
    assert lanes["job"].services == lanes["native"].services == ["api"]


def test_an_error_in_pyproject_names_its_line(project, command):
    (project.root / "desklane.toml").unlink()
    project.write("pyproject.toml", '[project]\nname = "x"\n\n[tool.desklane]\nnmae = "x"\n')
    assert "pyproject.toml:5: tool.desklane.nmae" in command("e2e", cwd=project.root)[1]


def test_two_configs_or_none_are_refused(project, command, tmp_path):
    project.write("pyproject.toml", "[tool.desklane]\n")
    code, printed = command("e2e", cwd=project.root)
    assert (code, "keep one" in printed) == (2, True)
    code, printed = command("e2e", cwd=tmp_path)
    assert (code, "no desklane.toml" in printed) == (2, True)
