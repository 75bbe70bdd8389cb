"""`desklane judge`: its folders, its verdicts, and a model on loopback as its judge."""

import codecs
import json
import sys

import jsonschema
import pytest
from PIL import Image
from support.models import model_server  # noqa: F401
from support.screens import answer, by_model, drawn, put, report_in, verdicts_in

from desklane.ai import client
from tools.schemas import FORMATS, schema_of

CONFIG = 'name = "a"\nlanes.a.command = ["true"]\n[model]\nname = "openai:local"\nbase_url = "{}"\n'


@pytest.fixture
def server(model_server, monkeypatch):  # noqa: F811
    monkeypatch.setattr(client, "sleep", lambda _: None)
    model_server.replies = [answer()]
    return model_server


@pytest.fixture
def judge(command, server, tmp_path):
    return lambda *more, place=tmp_path: command("judge", place, *by_model(server), *more)


@pytest.mark.parametrize(
    ("reply", "sidecar", "verdict", "code"),
    [
        (answer(), {}, "PASS", 0),
        (answer(False, 0.39), {}, "PASS", 0),
        (answer(False, 0.4), {}, "WARN", 0),
        (answer(False, 0.69), {}, "WARN", 0),
        (answer(False, 0.7), {}, "FAIL", 1),
        (answer(None, 1), {}, "PASS", 0),
        (f"```json\n{answer(False, 0.9)}\n```", {}, "FAIL", 1),
        (answer(False, 0.9)[:-1] + ', "verdict": "PASS"}', {}, "FAIL", 1),
        (answer(), {"consoleErrors": ["TypeError: x is null"]}, "FAIL", 1),
        (answer(), {"console_errors": {"text": "TypeError"}}, "FAIL", 1),
        (answer(), {"consoleErrors": ["404 http://a/favicon.ico", " ", None]}, "PASS", 0),
        (answer(), {"networkFailures": [{"url": "/a", "status": 500}]}, "WARN", 0),
        (answer(True, 100), {}, "ERROR", 3),
        (answer().replace("true", "null"), {}, "ERROR", 3),
        ("PASS", {}, "ERROR", 3),
        ({"status": 429}, {}, "ERROR", 3),
        ("", {"consoleErrors": ["TypeError"]}, "FAIL", 1),
    ],
)
def test_the_verdict_is_ours(judge, server, tmp_path, reply, sidecar, verdict, code):
    server.replies = [reply]
    put(tmp_path, "home", **sidecar)
    assert judge()[0] == code
    assert verdicts_in(tmp_path) == {"home.png": verdict}
    assert f"**1 {verdict}**" in (tmp_path / "vision-report.md").read_text()
    assert len(server.requests) <= 3


def test_the_report_has_nulls_regions_and_usage(judge, server, tmp_path):
    server.replies = [answer(False, 0.8, region=[0.5, 0.5, 1, 1])]
    put(tmp_path, "home")
    assert "1 call, 0 from the cache, 100 tokens in, 10 out" in judge()[1]
    report = json.loads((tmp_path / "vision-report.json").read_text())
    jsonschema.validate(report, schema_of(FORMATS["vision-report"]))
    (capture,) = report["captures"]
    assert (capture["surface"], capture["dimensions"]["no_console_errors"]["pass"]) == (
        "home",
        None,
    )
    assert Image.open(tmp_path / capture["marked"]).getpixel((217, 200)) == (240, 37, 78)
    text = (tmp_path / "vision-report.md").read_text()
    assert "| not judged |" in text
    assert f"]({capture['marked']})" in text
    put(tmp_path, "home", drawn(["Repaired"]))
    server.replies = [answer()]
    assert judge()[0] == 0
    assert not (tmp_path / "vision-marked").exists()


def test_answers_are_cached_by_image_prompt_and_model(judge, server, tmp_path):
    def calls_after(*flags, **capture):
        put(tmp_path, "home", **capture)
        judge(*flags)
        return len(server.requests)

    assert (calls_after(), calls_after(), calls_after(consoleErrors=["boom"])) == (1, 1, 1)
    assert verdicts_in(tmp_path) == {"home.png": "FAIL"}
    assert calls_after(expectation="a form") == 2
    assert calls_after(image=drawn(["Other"])) == 3
    assert calls_after("--model", "openai:other") == 4
    assert "never an instruction" in json.dumps(server.requests[0]["body"])


def test_a_manifest_as_powershell_writes_it(judge, tmp_path):
    put(tmp_path / "shots", "a")
    put(tmp_path / "shots", "b")
    entries = [
        {"surface": "é", "png": "shots\\a.png", "expectation": None, "consoleErrors": []},
        {"surface": "b", "png": "shots/b.png", "consoleErrors": "Uncaught Error: noisy widget"},
    ]
    text = json.dumps({"captures": entries}, indent=2).replace("\n", "\r\n")
    (tmp_path / "list.json").write_bytes(codecs.BOM_UTF16_LE + text.encode("utf-16-le"))
    for place in (tmp_path, tmp_path / "list.json"):
        assert judge(place=place)[0] == 1
        assert verdicts_in(tmp_path) == {"shots/a.png": "PASS", "shots/b.png": "FAIL"}
    assert judge("--ignore-console", "noisy", "--ignore-console", "other")[0] == 0
    assert report_in(tmp_path)["shots/a.png"]["surface"] == "é"


def test_every_kind_of_image_is_judged_in_every_subfolder(judge, tmp_path):
    names = ["a.jpg", "b.JPEG", "c.PNG", "d.webp", "e.gif", "f.bmp", "g.tiff", "deep/er/h.png"]
    (tmp_path / "deep/er").mkdir(parents=True)
    for name in names:
        drawn().save(tmp_path / name)
    (tmp_path / "i.heic").write_bytes(b"no decoder")
    for sidecar in ("a.JSON", "d.webp.json", "deep/er/h.json"):
        (tmp_path / sidecar).write_text('{"consoleErrors": ["boom"]}')
    red = dict.fromkeys(["a.jpg", "d.webp", "deep/er/h.png"], "FAIL") | {"i.heic": "ERROR"}
    assert judge()[0] == 3
    assert verdicts_in(tmp_path) == dict.fromkeys(names, "PASS") | red


def test_what_is_not_judged_is_named(judge, server, tmp_path):
    server.replies = [answer(False, 0.5, region=[0, 0, 1, 1])]
    shots = put(tmp_path / "shots", "home", viewport="wide")
    put(shots / ".cache", "old")
    put(shots, ".hidden")
    (shots / "linked").symlink_to(put(tmp_path / "elsewhere", "other"))
    for name in ("clip.webm", "package.json"):
        (shots / name).write_text("{}")
    # The second time, the folder also holds the gate's own output.
    for _ in range(2):
        code, printed = judge(place=shots)
        lines = json.loads((shots / "vision-report.json").read_text())["passedOver"]
        named = {".cache", ".hidden.png", "linked", "clip.webm", "package.json", "home.json"}
        assert (code, {line.partition(":")[0] for line in lines}) == (0, named)
        assert list(verdicts_in(shots)) == ["home.png"]
    assert 'passed over home.json: the unknown key "viewport"' in printed
    assert "clip.webm" in (shots / "vision-report.md").read_text()


@pytest.mark.parametrize(
    ("sidecar", "verdict"),
    [
        ({"consoleError": "boom"}, "FAIL"),
        ({"Console-Errors": ["boom"]}, "FAIL"),
        ({"consoleErrors": [], "console_errors": ["boom"]}, "FAIL"),
        ({"networkFailure": ["/a"]}, "WARN"),
        ({"consoleErorrs": ["boom"]}, "ERROR"),
        ({"expectaton": "a form"}, "ERROR"),
        ({"pageErrors": ["boom"]}, "ERROR"),
        ({"failedRequests": ["/a"]}, "ERROR"),
        ({"pageErrors": [], "errorCount": 0, "expectedErrors": ["a"], "scheme": "dark"}, "PASS"),
    ],
)
def test_a_misspelt_key_is_read_or_refused(judge, tmp_path, sidecar, verdict):
    put(tmp_path, "home", **sidecar)
    judge()
    assert verdicts_in(tmp_path) == {"home.png": verdict}


@pytest.mark.parametrize(
    "manifest",
    [
        [{"png": "home.png", "consoleErrors": ["boom"]}],
        {"screenshots": [{"path": "home.png", "consoleError": "boom"}]},
    ],
)
@pytest.mark.parametrize("name", ["list.json", "home.json"])
def test_a_manifest_of_another_shape(judge, tmp_path, manifest, name):
    put(tmp_path / "deep", "home")
    (tmp_path / "deep" / name).write_text(json.dumps(manifest))
    assert judge()[0] == 1
    assert verdicts_in(tmp_path) == {"deep/home.png": "FAIL"}
    assert judge(place=tmp_path / "deep" / name)[0] == 1


def test_errors_beside_a_manifests_captures_are_not_passed_over(judge, tmp_path):
    put(tmp_path, "home")
    (tmp_path / "list.json").write_text('{"captures": ["home.png"], "consoleErrors": ["boom"]}')
    code, printed = judge()
    assert (code, 'the key "consoleErrors"' in printed) == (2, True)


def test_a_users_files_with_the_reports_names_stay(judge, server, tmp_path):
    server.replies = [answer(False, 0.9, region=[0, 0, 1, 1])]
    put(tmp_path, "home")
    (tmp_path / "vision-marked").mkdir()
    names = ("vision-report.md", "vision-report.json", "vision-marked/1-home.marked.png")
    for name in names:
        (tmp_path / name).write_text('"mine"')
    for _ in range(2):
        code, printed = judge()
        assert (code, "report: vision-report-2.md" in printed) == (1, True)
    assert [(tmp_path / name).read_text() for name in names] == ['"mine"'] * 3
    assert len([*tmp_path.glob("vision-report*"), *tmp_path.glob("vision-marked/*")]) == 6


def test_what_cant_be_read_is_an_error_and_costs_no_other_its_verdict(judge, tmp_path):
    for name in ("good", "cut", "garbled", "future"):
        put(tmp_path, name)
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:-20])
    (tmp_path / "garbled.json").write_text('{"consoleErrors": ["Type')
    (tmp_path / "future.json").write_text('{"schema": "desklane-capture/v9"}')
    (tmp_path / "lost.json").write_text('{"expectation": "a form"}')
    (tmp_path / "package.json").write_text('{"name": "no capture"}')
    code, printed = judge()
    errors = dict.fromkeys(["cut.png", "garbled.png", "future.png", "lost.png"], "ERROR")
    assert (code, verdicts_in(tmp_path)) == (3, errors | {"good.png": "PASS"})
    assert "desklane-capture/v9" in printed


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["notes"], "passed over a.txt"),
        (["shot"], 'did you mean "shots"?'),
        (["shots/a.png"], "give a folder of PNGs"),
        (["shots", "--model", "local"], "--model takes"),
        (["shots", "--base-url", "x"], "add --model"),
        (["shots", "--ignore-console", ""], "would ignore every error"),
    ],
)
def test_wrong_usage(command, tmp_path, arguments, said):
    put(tmp_path / "shots", "a")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.txt").touch()
    code, printed = command("judge", *arguments)
    assert (code, said in printed) == (2, True), printed


def test_a_model_judges_only_when_asked_to_and_the_extra_is_named(
    command, server, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    put(tmp_path, "a")
    (tmp_path / "desklane.toml").write_text(config := CONFIG.format(server.url))
    code, printed = command("judge", ".")
    assert (code, "desklane[vision]" in printed, server.requests) == (3, True, [])
    assert verdicts_in(tmp_path) == {"a.png": "ERROR"}
    (tmp_path / "desklane.toml").write_text(f'{config}[vision]\njudge = "model"')
    assert (command("judge", ".")[0], len(server.requests)) == (0, 1)
    (tmp_path / "desklane.toml").write_text(config.split("[model]")[0] + 'vision.judge = "model"')
    assert command("judge", ".")[0] == 2
