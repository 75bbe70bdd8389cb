"""Uploads to folders, and all that needs no server. tests/s3 has the rest."""

import errno
import json
import os
import shutil
import signal
import sys
import threading

import fsspec
import pytest
from support.bundles import SHA, clip_bytes
from support.projects import finished
from support.uploads import assert_complete, closed_port, files_in, last_said, links_in, red_run

from desklane.upload import transfers
from desklane.upload.base import FolderDestination, without_credentials
from desklane.upload.remote import bucket_url


@pytest.fixture(autouse=True)
def no_aws(monkeypatch):
    """Should a refusal ever let a client start, it finds only a closed port of ours."""
    with closed_port() as port:
        monkeypatch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture
def upload(command, tmp_path):
    """Uploads to the folder "store", and returns the copy and what was printed."""

    def run(folder, *flags):
        code, printed = command("upload", folder, "--to", "store", *flags)
        assert code == 0, printed
        return tmp_path / last_said("upload", printed), printed

    return run


@pytest.fixture
def writes(monkeypatch):
    """The names that were written. `before[N]` is called once, when N have been."""

    class Writes(list):
        def __init__(self):
            self.before = {}

    written, write = Writes(), FolderDestination.write

    def watched(store, name, data):
        written.before.pop(len(written), lambda: None)()
        write(store, name, data)
        written.append(name.partition("/")[2])

    monkeypatch.setattr(FolderDestination, "write", watched)
    return written


def disk_full():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_red_run_is_uploaded_whole_with_its_manifest_last(bundle, command, writes, tmp_path):
    bundle.fail()
    bundle.save()
    (tmp_path / "private.txt").write_text("not evidence")
    (bundle.folder / "link.log").symlink_to(tmp_path / "private.txt")
    code, printed = command("upload", tmp_path, "--to", (tmp_path / "store é").as_uri())
    (copy,) = (tmp_path / "store é").iterdir()
    assert (code, tmp_path / last_said("report", printed)) == (0, copy / "report.html")
    files = files_in(copy)
    manifest = assert_complete(files)
    assert (manifest["verdict"], manifest["source_sha"]) == ("fail", SHA)
    assert ("omitted" in manifest, writes[-1]) == (False, "manifest.json")
    assert files.keys() >= {"summary.md", "report.html", "junit.xml", "native/summary.md"}
    assert any(name.startswith("_report/") for name in files)
    assert not {"private.txt", "native/link.log"} & files.keys()
    assert command("report", copy)[0] == 1
    # The copy below it is no second lane.
    assert command("report", tmp_path)[0] == 1


def test_a_copy_that_breaks_off_is_resumed_with_what_is_missing_or_differs(
    bundle, command, upload, writes, tmp_path
):
    bundle.save()
    writes.before[10] = disk_full
    # The half copy lies inside the run's folder, where it must not count as a lane.
    code, printed = command("upload", tmp_path, "--to", "store")
    assert (code, "No space left" in printed, "make room" in printed) == (3, True, True)
    (half,) = (tmp_path / "store").iterdir()
    arrived = files_in(half)
    assert (len(arrived), "manifest.json" in arrived) == (10, False)
    (half / (spoiled := writes[0])).write_bytes(b"?" * len(arrived[spoiled]))

    writes.clear()
    copy, printed = upload(tmp_path)
    assert (copy, "resumed, with 9 files" in printed) == (half, True)
    assert assert_complete(files_in(copy))["verdict"] == "pass"
    assert sorted(writes) == sorted(files_in(copy).keys() - arrived.keys() | {spoiled})


@pytest.mark.parametrize("broke_off", [False, True])
def test_a_changed_run_never_lands_on_an_earlier_one(
    bundle, command, upload, writes, tmp_path, broke_off
):
    log = bundle.save() / "a.log"
    log.write_text("one")
    times = (log.stat().st_atime_ns, log.stat().st_mtime_ns)
    writes.before[10 if broke_off else -1] = disk_full
    command("upload", bundle.folder, "--to", "store")
    (earlier,) = (tmp_path / "store").iterdir()
    before = files_in(earlier)
    log.write_text("two")
    os.utime(log, ns=times)
    copy, _ = upload(bundle.folder)
    assert (files_in(earlier), before["a.log"]) == (before, b"one")
    assert (copy / "a.log").read_text() == "two"


def test_a_complete_upload_is_never_written_to_again(bundle, upload, writes):
    first, _ = upload(bundle.save())
    writes.clear()
    again, printed = upload(bundle.folder)
    assert (again, writes, "there already" in printed) == (first, [], True)
    (first / "summary.md").write_text("my notes")
    second, _ = upload(bundle.folder)
    assert (first / "summary.md").read_text() == "my notes"
    assert_complete(files_in(second))


def test_an_upload_that_is_overtaken_by_its_twin_still_ends_whole(bundle, upload, writes):
    twin = [sys.executable, "-m", "desklane", "upload", bundle.save(), "--to", "store"]
    codes = []
    writes.before[10] = lambda: codes.append(finished(twin).returncode)
    copy, _ = upload(bundle.folder)
    assert (codes, list(copy.parent.iterdir())) == ([0], [copy])
    assert_complete(files_in(copy))


def test_a_file_that_changes_on_the_way_stops_the_upload(bundle, command, writes, tmp_path):
    writes.before[1] = lambda: (bundle.folder / "results.jsonl").write_text("")
    code, printed = command("upload", bundle.save(), "--to", "store")
    assert (code, "results.jsonl changed meanwhile" in printed) == (3, True)
    assert not {"results.jsonl", "manifest.json"} & set(writes)


def test_ctrl_c_does_not_wait_for_a_write_that_hangs(bundle, command, writes):
    released, came_back = threading.Event(), []

    def hang():
        os.kill(os.getpid(), signal.SIGINT)
        came_back.append(released.wait(30))
        disk_full()

    writes.before[3] = hang
    code, printed = command("upload", bundle.save(), "--to", "store")
    assert (code, came_back, "the same command resumes it" in printed) == (130, [], True)
    released.set()


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_is_redrawn_only_in_a_terminal(bundle, upload, writes, monkeypatch, is_terminal):
    shown, show = threading.Event(), transfers.Progress.show
    monkeypatch.setattr(transfers, "LOG_EVERY_S", 0)
    monkeypatch.setattr(transfers.Progress, "show", lambda self: (show(self), shown.set()))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    writes.before[5] = lambda: (shown.clear(), shown.wait(30))
    _, printed = upload(bundle.save())
    assert f" 5 of {len(writes)} files, " in printed
    assert ("\r" in printed, printed.endswith("\r\x1b[K")) == (is_terminal, is_terminal)


def test_only_failed_leaves_out_clean_passes_and_says_so(upload, command, tmp_path):
    native, shared = red_run(tmp_path / "run")
    native.add("flaky")
    shutil.copytree(native.recording("flaky"), native.folder / "recordings/flaky-pid7-000")
    first_try = {"video": "recordings/flaky-pid7-000/recording.mp4"}
    native.result("flaky")["attempts"] = [{"evidence": first_try}]
    # As after a lane that ran alone, it gets a page of its own.
    command("report", native.save())
    (shared.turn() / "after.png").unlink()
    whole = {name for name in files_in(tmp_path / "run") if "/recordings/" in name}

    copy, printed = upload(tmp_path / "run", "--only-failed")
    files = files_in(copy)
    gone = "native/recordings/deny-pid7-001"
    assert assert_complete(files)["omitted"] == [
        {"lane": "native", "cell_id": "deny", "path": gone}
    ]
    assert whole - files.keys() == {name for name in whole if name.startswith(gone)} != set()
    assert whole <= files_in(tmp_path / "run").keys()
    assert "recordings of clean passes are left out (1 cell)" in printed
    for name in ("summary.md", "report.html", "native/summary.md", "native/report.html"):
        assert b"leaves out the recordings" in files[name], name
    for name in ("summary.md", "native/summary.md"):
        links = links_in(files[name].decode())
        assert {((copy / name).parent / link).exists() for link in links} == {True}
    scripts = b"".join(data for name, data in files.items() if name.startswith("native/_report/"))
    assert (b"flaky-pid7" in scripts, b"deny-pid7" in scripts) == (True, False)


def test_only_failed_keeps_a_pass_whose_folder_holds_a_failures_log(bundle, upload):
    (bundle.recording("deny") / "all.log").write_text("both")
    bundle.fail()
    bundle.result()["evidence"]["log"] = "recordings/deny-pid7-001/all.log"
    copy, printed = upload(bundle.save(), "--only-failed")
    assert (copy / "recordings/deny-pid7-001/all.log").exists()
    assert "nothing is left out" in printed


@pytest.mark.parametrize("is_run", [False, True])
def test_a_partial_upload_is_never_green_and_says_why_once(bundle, upload, command, is_run):
    bundle.save()
    copy, _ = upload(bundle.folder.parent if is_run else bundle.folder, "--only-failed")
    code, printed = command("validate", copy / "native" if is_run else copy, "--format", "json")
    assert (code, [p["code"] for p in json.loads(printed)["problems"]]) == (4, ["partial_upload"])
    code, printed = command("report", copy)
    assert (code, printed.count("partial upload"), "missing" in printed) == (4, 1, False)
    assert ".mp4" not in (copy / "summary.md").read_text()


def test_a_partial_upload_excuses_no_other_loss(bundle, upload, command):
    bundle.fail()
    copy, _ = upload(bundle.save(), "--only-failed")
    (copy / "recordings/save-pid7-001/recording.mp4").unlink()
    problems = json.loads(command("validate", copy, "--format", "json")[1])["problems"]
    assert [problem["code"] for problem in problems] == ["partial_upload", "missing_file"]


def test_a_public_url_makes_the_summaries_link_to_each_video(upload, tmp_path, monkeypatch):
    red_run(tmp_path / "run")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "step.md"))
    copy, printed = upload("run", "--public-url", "https://ci.example/my runs/")
    base = f"https://ci.example/my%20runs/{copy.name}"
    assert last_said("report", printed) == f"{base}/report.html"
    videos = {f"{base}/{name}" for name in files_in(copy) if name.endswith(".mp4")}
    for summary in (copy / "summary.md", tmp_path / "step.md"):
        assert {link for link in links_in(summary.read_text()) if ".mp4" in link} == videos
    assert len(videos) == 4
    assert "ci.example" not in (tmp_path / "run/summary.md").read_text()


def test_another_tools_junit_file_is_uploaded_as_it_is(bundle, upload):
    (bundle.save() / "junit.xml").write_text("<theirs/>")
    files = files_in(upload(bundle.folder)[0])
    assert files["junit.xml"] == b"<theirs/>"
    assert len(assert_complete(files)["files"]) == len(files) - 1


def test_any_file_system_of_fsspec_will_do(bundle, command, tmp_path):
    arguments = ["upload", bundle.save(), "--to", f"memory://{tmp_path.name}/"]
    folder = last_said("upload", command(*arguments)[1]).removeprefix("memory:/")
    memory = fsspec.filesystem("memory")
    files = {name.removeprefix(f"{folder}/"): memory.cat(name) for name in memory.find(folder)}
    assert_complete(files)
    assert files["recordings/save-pid7-001/recording.mp4"] == clip_bytes()
    assert "there already" in command(*arguments)[1]


def test_a_copy_to_a_folder_imports_no_fsspec(bundle, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "desklane", "upload", bundle.save()]
    done = finished(command, cwd=tmp_path)
    assert len(list(tmp_path.glob(".desklane/uploads/*/manifest.json"))) == 1
    assert ("desklane.report.render" in done.stderr, "fsspec" in done.stderr) == (True, False)


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (["--to", "s4://me:hunter2@runs"], 'unknown scheme "s4"'),
        (["--to", "s3://me:hunter2/x@runs/x"], "set AWS_ACCESS_KEY_ID"),
        (["--to", "s3://"], "s3://BUCKET/PREFIX"),
        (["--to", "s3:/runs"], "s3://BUCKET/PREFIX"),
        (["--to", "s3://runs/x?token=hunter2"], "s3://BUCKET/PREFIX"),
        (["--to", "s3://127.0.0.1:1/runs"], "AWS_ENDPOINT_URL"),
        (["--to", "s3://runs/a/../b"], "leave it out"),
        (["--to", "http://me:hunter2@127.0.0.1:1/runs"], "AWS_ENDPOINT_URL"),
        (["--to", "simplecache::memory://runs"], "no single URL"),
        (["--to", "file://me:hunter2@host/runs"], "file:///PATH"),
        (["--to", ""], "neither a folder nor a URL"),
        (["--to", "native/copy"], "inside a bundle"),
        (["--public-url", "ci.example/runs"], "https://"),
        (["--public-url", "https://me:hunter2@ci.example"], "no user"),
    ],
)
def test_wrong_destinations_are_usage_errors(bundle, command, flags, hint):
    code, printed = command("upload", bundle.save(), *flags)
    assert (code, hint in printed, "hunter2" in printed) == (2, True, False), printed


def test_without_the_extra_it_says_how_to_install_it(bundle):
    script = "import sys; sys.modules['s3fs'] = None; from desklane.cli.main import main; main()"
    done = finished([sys.executable, "-c", script, "upload", bundle.save(), "--to", "s3://runs"])
    assert (done.returncode, "with [s3] after its path" in done.stderr) == (3, True)


def test_a_server_that_is_down_is_tried_again_and_its_password_kept(bundle, command, monkeypatch):
    monkeypatch.setattr(transfers, "FIRST_CONTACT_PAUSES_S", (0, 0))
    with closed_port() as port:
        to = f"ftp://me:hunter2@127.0.0.1:{port}/runs"
        code, printed = command("upload", bundle.save(), "--to", to)
    assert (code, printed.count("Connection refused"), "hunter2" in printed) == (3, 3, False)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("no sftp://me:p@s/s@host/x here", "no sftp://host/x here"),
        ('at "https://host/x?sig=abc"', 'at "https://host/x"'),
        ("bad password p@s/s", "bad password ***"),
        ("s3://runs/me@home", "s3://runs/me@home"),
    ],
)
def test_credentials_are_taken_out_of_a_message(text, shown):
    assert without_credentials(text, "sftp://me:p@s/s@host/x") == shown


@pytest.mark.parametrize(
    ("endpoint", "path", "url"),
    [
        ("https://s3.eu-west-1.amazonaws.com", "b/x", "https://b.s3.eu-west-1.amazonaws.com/x"),
        ("https://s3.amazonaws.com", "b", "https://b.s3.amazonaws.com"),
        ("https://s3.amazonaws.com", "b.c/x", "https://s3.amazonaws.com/b.c/x"),
        ("http://store.example:9000/", "b/é x", "http://store.example:9000/b/%C3%A9%20x"),
    ],
)
def test_a_buckets_url_follows_from_its_endpoint(endpoint, path, url):
    assert bucket_url(endpoint, path) == url


def test_reporting_and_copying_a_validated_run_import_nothing_heavy(bundle, tmp_path):
    bundle.drop_cells()
    script = (
        "import sys; from desklane.run import bundle_stages;"
        "bundle_stages.upload(sys.argv[1], 'copy', None, only_failed=False);"
        "print(*sys.modules)"
    )
    done = finished([sys.executable, "-c", script, bundle.save()], cwd=tmp_path)
    loaded = set(done.stdout.split())
    assert "desklane.report.html.write" in loaded, done.output
    assert not loaded & {"fsspec", "jinja2", "av", "PIL", "urllib.request", "rich", "yaml", "Xlib"}
