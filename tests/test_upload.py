import hashlib
import json

from support.bundles import SHA


def test_a_red_run_is_uploaded_whole_with_its_manifest_last(bundle, command, tmp_path):
    bundle.fail()
    bundle.save()
    (tmp_path / "private.txt").write_text("not evidence")
    (bundle.folder / "link.log").symlink_to(tmp_path / "private.txt")
    assert command("upload", tmp_path, "--to", (tmp_path / "store é").as_uri())[0] == 0
    (copy,) = (tmp_path / "store é").glob("2*")
    manifest = json.loads((copy / "manifest.json").read_text())
    assert (manifest["verdict"], manifest["source_sha"]) == ("fail", SHA)
    files = [p for p in copy.rglob("*") if p.is_file() and p.name != "manifest.json"]
    assert {entry["path"]: (entry["size"], entry["sha256"]) for entry in manifest["files"]} == {
        str(p.relative_to(copy)): (p.stat().st_size, hashlib.sha256(p.read_bytes()).hexdigest())
        for p in files
    }
    assert (copy / "manifest.json").stat().st_mtime_ns >= max(p.stat().st_mtime_ns for p in files)
    assert not {"private.txt", "link.log"} & {p.name for p in files}
    assert command("report", copy)[0] == 1
    # The copy below it is no second lane.
    assert command("report", tmp_path)[0] == 1


def test_an_upload_never_replaces_an_earlier_one(bundle, command, tmp_path):
    bundle.save()
    assert [command("upload", bundle.folder)[0] for _ in range(2)] == [0, 0]
    assert len(list(tmp_path.glob(".desklane/uploads/*/manifest.json"))) == 2


def test_a_copy_that_breaks_off_has_no_manifest(bundle, command, tmp_path):
    bundle.save()
    # Room for the bundle's folder within the longest path, but not for its files.
    deep = tmp_path.joinpath(*["d" * 100] * 41)
    to = str(deep)[:4040].rstrip("/")
    code, printed = command("upload", bundle.folder, "--to", to)
    assert (code, "the upload failed" in printed) == (3, True)
    assert not list(tmp_path.rglob("manifest.json"))


def test_wrong_destinations_are_usage_errors(bundle, command):
    assert command("upload", bundle.save(), "--to", "ftp://example.invalid/x")[0] == 2
    assert command("upload", bundle.folder, "--to", bundle.folder / "copy")[0] == 2
