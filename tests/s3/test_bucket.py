import subprocess
import threading
import urllib.request

import pytest
from support.projects import BIN
from support.uploads import CLIP, assert_complete, last_said, links_in

from desklane.upload import transfers
from desklane.upload.remote import S3Destination

VIDEO = "native/recordings/save-pid7-001/recording.mp4"


@pytest.fixture(autouse=True, scope="module")
def writable(server):
    server.wait_until_writable()


@pytest.fixture
def writes(monkeypatch):
    """The names that the server took. `at[N]` is called once it has taken N."""

    class Writes(list):
        def __init__(self):
            self.at = {}

    taken, lock, write = Writes(), threading.Lock(), S3Destination.write

    def watched(store, name, data):
        write(store, name, data)
        with lock:
            taken.append(name)
            taken.at.pop(len(taken), lambda: None)()

    monkeypatch.setattr(S3Destination, "write", watched)
    return taken


def key_of(printed):
    return last_said("upload", printed).removeprefix("s3://runs/")


def fetch(url, **headers):
    with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=20) as answer:
        return answer.status, answer.headers["Content-Type"], answer.read()


def test_the_report_and_its_videos_open_from_the_bucket(
    server, lanes, command, arguments, writes, tmp_path, monkeypatch
):
    for name in ("app.log", "extra.js", "extra.css"):
        (lanes[0].folder / name).write_text("é")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "step.md"))
    code, printed = command(*arguments)
    assert code == 0, printed
    assert_complete(server.files_under(key_of(printed)))
    assert writes[-1].endswith("/manifest.json")

    base, _, page = last_said("report", printed).rpartition("/")
    assert base.startswith(f"{server.url}/runs/")
    expected = {
        page: "text/html; charset=utf-8",
        "summary.md": "text/markdown; charset=utf-8",
        "junit.xml": "application/xml; charset=utf-8",
        "manifest.json": "application/json; charset=utf-8",
        "native/results.jsonl": "text/plain; charset=utf-8",
        "native/app.log": "text/plain; charset=utf-8",
        "native/extra.js": "text/javascript; charset=utf-8",
        "native/extra.css": "text/css; charset=utf-8",
        "native/recordings/save-pid7-001/turn-00001/before.png": "image/png",
        VIDEO: "video/mp4",
    }
    assert {name: fetch(f"{base}/{name}")[1] for name in expected} == expected
    # A player seeks by asking for ranges.
    part = fetch(f"{base}/{VIDEO}", Range="bytes=100-199")
    assert part == (206, "video/mp4", CLIP[100:200])

    summaries = [fetch(f"{base}/{name}summary.md")[2].decode() for name in ("", "native/")]
    for summary, count in zip(
        [*summaries, (tmp_path / "step.md").read_text()], (4, 2, 4), strict=True
    ):
        videos = [link for link in links_in(summary) if link.endswith(".mp4")]
        assert [fetch(link)[2] for link in videos] == [CLIP] * count


def test_only_failed_links_to_nothing_that_it_left_out(server, command, arguments):
    code, printed = command(*arguments, "--only-failed")
    files = server.files_under(key_of(printed))
    assert (code, len(assert_complete(files)["omitted"])) == (0, 2)
    assert not [name for name in files if "recordings/deny" in name]
    links = links_in(files["summary.md"].decode()) | links_in(files["native/summary.md"].decode())
    assert {fetch(link)[0] for link in links if link.startswith(server.url)} == {200}


def test_the_server_dies_midway_and_the_upload_resumes_after_its_restart(
    server, command, arguments, prefix, writes, monkeypatch
):
    monkeypatch.setattr(transfers, "PAUSES_S", (0.05, 0.05))
    writes.at[20] = server.kill_s3
    try:
        code, printed = command(*arguments)
    finally:
        server.kill_s3()
        server.start_s3()
    assert code == 3
    for words in ("retry 2 of 2", "the upload failed", "the same command again"):
        assert words in printed
    arrived = server.names_under(prefix)
    assert len(arrived) >= 20
    assert not [name for name in arrived if name.endswith("manifest.json")]

    spoiled = min(arrived)
    size = server.client.head_object(Bucket="runs", Key=f"{prefix}/{spoiled}")["ContentLength"]
    server.client.put_object(Bucket="runs", Key=f"{prefix}/{spoiled}", Body=b"?" * size)
    writes.clear()
    code, printed = command(*arguments)
    assert (code, f"resumed, with {len(arrived) - 1} files" in printed) == (0, True), printed
    assert sorted(writes) == sorted(server.names_under(prefix) - arrived | {spoiled})
    assert len({name.partition("/")[0] for name in server.names_under(prefix)}) == 1
    assert_complete(server.files_under(key_of(printed)))


def test_retries_outlast_a_restart(server, command, arguments, writes, monkeypatch):
    monkeypatch.setattr(transfers, "PAUSES_S", (0.25,) * 200)
    restart = threading.Thread(target=server.start_s3)
    writes.at[20] = lambda: (server.kill_s3(), restart.start())
    code, printed = command(*arguments)
    restart.join()
    assert (code, "retry 1 of" in printed) == (0, True), printed
    assert_complete(server.files_under(key_of(printed)))


def test_uploads_at_once_spoil_neither_each_other_nor_an_earlier_run(
    server, lanes, command, arguments, writes
):
    arguments[1] = lanes[0].folder
    earlier = key_of(command(*arguments)[1])
    before = server.files_under(earlier)
    writes.clear()
    assert ("there already" in command(*arguments)[1], writes) == (True, [])

    lanes[0].fail(message="it broke again")
    lanes[0].save()
    started = [
        subprocess.Popen([BIN / "desklane", *arguments, *flags], stdout=subprocess.PIPE, text=True)
        for flags in ([], [], ["--only-failed"])
    ]
    whole, twin, partial = (key_of(each.communicate(timeout=120)[0]) for each in started)
    assert [each.returncode for each in started] == [0, 0, 0]
    assert (whole, len({earlier, whole, partial})) == (twin, 3)
    assert server.files_under(earlier) == before
    for key in (whole, partial):
        assert_complete(server.files_under(key))
