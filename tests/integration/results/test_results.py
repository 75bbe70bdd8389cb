"""`desklane results` and `desklane serve`, on bundles that the tests write."""

import json
import re
import signal
import subprocess
from pathlib import Path

import grpc
import jsonschema
import psutil
import pytest
import yaml
from google.protobuf import descriptor_pool, json_format, message_factory
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from support.bundles import Handmade
from support.failures import HOSTILE, add_capture
from support.projects import BIN, REPOSITORY, finished


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    Handmade(folder / "web").save()
    native = Handmade(folder / "native")
    native.add("open")
    native.add("lost")
    native.results.pop()
    native.fail("open", HOSTILE)
    add_capture(native, "open", title=HOSTILE, log=b"\xff\0\n::error::forged\n##[error]forged")
    native.save()
    return folder


def fits(name, answer):
    schema = json.loads((REPOSITORY / f"docs/schemas/{name}.json").read_text())
    jsonschema.validate(answer, schema)
    return answer


def test_the_list_names_each_cell_apart_and_failed_narrows_it(run, command):
    def listed(*flags):
        tests = fits("test-list", json.loads(command("results", run, *flags)[1]))["tests"]
        return {test["test_id"]: test["status"] for test in tests}

    assert listed("--failed") == {"open": "fail", "lost": "missing"}
    assert {"native/save", "web/save", "open"} < set(listed())


@pytest.mark.parametrize("test_id", ["open", "native/open", "lanes/test_editor.py::test_save"])
def test_one_object_with_paths_that_open_and_explicit_nulls(run, command, test_id):
    code, printed = command("results", run, "--test-id", test_id)
    answer = fits("test-results", json.loads(printed))
    assert (code, answer["test_id"], answer["execution_time_ms"]) == (0, "open", 900)
    assert Path(answer["screenshot_path"]).stat().st_size == answer["screenshot_size_bytes"]
    assert Path(answer["logs"]["driver"]["path"]).read_text() == "click on Save"
    assert answer["logs"]["driver"]["text"] is answer["logs"]["app"] is None
    assert answer["failure_context"]["focused_widget"] is None
    assert answer["widget_state"]["role"] == "application"


def test_json_and_yaml_hold_the_same_data_and_no_command(run, command):
    asked = ("results", run, "--test-id", "open", "--include-logs", "--format")
    texts = [command(*asked, format)[1] for format in ("json", "yaml")]
    answer = json.loads(texts[0])
    assert yaml.safe_load(texts[1]) == answer
    assert answer["message"] == re.sub("[\ud800-\udfff]", "\ufffd", HOSTILE)
    assert answer["logs"]["test"]["text"] == "\ufffd\0\n::error::forged\n##[error]forged"
    for text in texts:
        assert not re.search(r"(?m)^\s*::|##\[|[^\n -~]", text)


@pytest.mark.parametrize(
    ("arguments", "code", "remedy"),
    [
        (["results", "RUN", "--test-id", "opne"], "test_not_found", 'did you mean "open"?'),
        (["results", "RUN", "--test-id", "save"], "test_ambiguous", "LANE/CELL"),
        (["results", "nowhere"], "no_results", "desklane e2e"),
        (["results"], "usage", "write one"),
        (["results", "RUN", "--include-logs"], "usage", "--test-id"),
        (["results", "RUN", "--faild"], "usage", '"--failed"'),
        (["validate", "nowhere", "--format", "json"], "usage", "choose from"),
        (["validate", "--format=json"], "usage", "--help"),
    ],
)
def test_errors_share_one_envelope(run, command, arguments, code, remedy):
    exit_code, printed = command(*(run if word == "RUN" else word for word in arguments))
    error = fits("error", json.loads(printed))["error"]
    assert (exit_code, error["code"]) == (2, code)
    assert remedy in error["remedy"]


def test_no_file_outside_the_bundle_is_read(bundle, command, tmp_path):
    (tmp_path / "private.log").write_text("private")
    bundle.fail()
    add_capture(bundle)["logs"]["test"] = "../private.log"
    _, printed = command("results", bundle.save(), "--test-id", "save", "--include-logs")
    answer = json.loads(printed)
    assert answer["logs"]["test"] is None
    assert "leads out of the bundle" in answer["problems"][0]


def test_a_pass_that_was_not_earned_or_has_no_video_says_so(bundle, command):
    bundle.result("deny")["passed_oracles"] = []
    (bundle.recording() / "recording.mp4").unlink()
    bundle.save()
    save, deny = (
        json.loads(command("results", bundle.folder, "--test-id", name)[1])
        for name in ("save", "deny")
    )
    assert (deny["status"], save["video_path"]) == ("fail", None)
    assert "recording.mp4 is missing" in save["problems"][0]


def test_a_client_that_knows_only_reflection_gets_the_same_data(run, command):
    serve = [BIN / "desklane", "serve", run, "--port"]
    with subprocess.Popen([*serve, "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())
            listening = {c.laddr.ip for c in psutil.Process(server.pid).net_connections()}
            assert listening <= {"127.0.0.1", "::ffff:127.0.0.1"}
            assert "choose another --port" in finished([*serve, address[1]]).stderr
            with grpc.insecure_channel(address[0], [("grpc.enable_http_proxy", 0)]) as channel:
                answer = call(channel, "GetTestResults", test_id="open", include_logs=True)
                failed = call(channel, "ListTests", failed=True)
                with pytest.raises(grpc.RpcError, match=r"(?s)NOT_FOUND.*test_not_found"):
                    call(channel, "GetTestResults", test_id="opne")
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 130
    printed = json.loads(command("results", run, "--test-id", "open", "--include-logs")[1])
    assert answer == json_format.ParseDict(printed, type(answer)())
    assert answer.failure_context.video_frame == 9
    assert [test.test_id for test in failed.tests] == ["open", "lost"]


def call(channel, name, **fields):
    pool = descriptor_pool.DescriptorPool(ProtoReflectionDescriptorDatabase(channel))
    method = pool.FindServiceByName("desklane.v1.Results").methods_by_name[name]
    request, reply = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
    send = channel.unary_unary(f"/desklane.v1.Results/{name}")
    return reply.FromString(send(request(**fields).SerializeToString(), timeout=30))
