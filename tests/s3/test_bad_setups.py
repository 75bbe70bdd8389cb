"""Uploads that store nothing. They run first, while the server can't yet take objects."""

import signal
import subprocess
import time
from contextlib import contextmanager

import psutil
import pytest
from support.projects import BIN, wait_for
from support.seaweed import READER_KEY, READER_SECRET, SECRET
from support.uploads import closed_port

from desklane.upload import transfers


@contextmanager
def frozen(server):
    server.s3.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.s3.send_signal(signal.SIGCONT)


def test_the_server_listens_on_loopback_only(server):
    processes = [psutil.Process(each.pid) for each in (server.storage, server.s3)]
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets} == {"127.0.0.1"}


def test_a_server_that_hangs_meets_the_deadline(server, command, arguments, monkeypatch):
    monkeypatch.setattr(transfers, "SILENCE_S", 1)
    with frozen(server):
        code, printed = command(*arguments)
    assert (code, "has taken nothing for 1 s" in printed) == (3, True)


def test_ctrl_c_does_not_wait_for_a_server_that_hangs(server, arguments):
    def is_connected():
        assert upload.poll() is None
        return psutil.Process(upload.pid).net_connections()

    with frozen(server):
        upload = subprocess.Popen([BIN / "desklane", *arguments], stderr=subprocess.PIPE, text=True)
        wait_for(is_connected)
        began = time.monotonic()
        upload.send_signal(signal.SIGINT)
        printed = upload.communicate(timeout=60)[1]
    # The request itself would end only after 20 s.
    assert time.monotonic() - began < 10
    assert upload.returncode == 130
    assert ("resumes it" in printed, "Traceback" in printed) == (True, False)


@pytest.mark.parametrize(
    ("variables", "cause", "remedy"),
    [
        ({"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}, "no usable", "AWS_PROFILE"),
        ({"AWS_SECRET_ACCESS_KEY": None}, "no usable AWS credentials", "AWS_SECRET_ACCESS_KEY"),
        ({"AWS_PROFILE": "nobody"}, "(nobody) could not be found", "AWS_PROFILE"),
        ({"AWS_ACCESS_KEY_ID": "stranger"}, "refused the credentials", "AWS_ACCESS_KEY_ID"),
        ({"AWS_SECRET_ACCESS_KEY": f"{SECRET}!"}, "refused the credentials", "AWS_ACCESS_KEY_ID"),
        (
            {"AWS_ACCESS_KEY_ID": READER_KEY, "AWS_SECRET_ACCESS_KEY": READER_SECRET},
            "denied access",
            "s3:PutObject",
        ),
    ],
)
def test_bad_credentials_fail_at_once(command, arguments, monkeypatch, variables, cause, remedy):
    for name, value in variables.items():
        monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name)
    code, printed = command(*arguments)
    assert (code, cause in printed, remedy in printed) == (3, True, True), printed
    assert ("retry" in printed, "s3cr3t" in printed) == (False, False)


def test_a_missing_bucket_is_named_and_not_made(server, command, arguments):
    code, printed = command(*arguments[:-1], "s3://rnus/x")
    assert (code, f'there is no bucket "rnus" at {server.url}' in printed) == (3, True), printed
    assert [bucket["Name"] for bucket in server.client.list_buckets()["Buckets"]] == ["runs"]


@pytest.mark.parametrize(
    ("user", "cause"), [("", "can't connect"), ("me:hunter2@", "holds credentials")]
)
def test_a_bad_endpoint_is_named(command, arguments, monkeypatch, user, cause):
    monkeypatch.setattr(transfers, "FIRST_CONTACT_PAUSES_S", (0,))
    with closed_port() as port:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{user}127.0.0.1:{port}")
        code, printed = command(*arguments)
    assert (code, "hunter2" in printed) == (3, False)
    for words in (cause, f"127.0.0.1:{port}", "AWS_ENDPOINT_URL"):
        assert words in printed
