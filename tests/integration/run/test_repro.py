"""What `repro` takes from a bundle. test_wheel.py reproduces a real one in another clone."""

import shutil
import stat
import zipfile

import pytest
from support.bundles import Handmade
from support.projects import git

from desklane.config.options import LaneOptions
from desklane.errors import UsageError
from desklane.run import archive

LOOK = {"screen": "800x600", "locale": "de_DE", "theme": "dark", "scale": 2}


@pytest.fixture(scope="module")
def clone(new_project):
    return new_project()


@pytest.fixture
def sha(clone):
    return git(clone.root, "rev-parse", "HEAD")


@pytest.fixture
def download(tmp_path, sha):
    def make(folder="run/native", *failed, **info):
        bundle = Handmade(tmp_path / folder, sha=info.pop("sha", sha))
        for cell_id in failed:
            bundle.add(cell_id)
            bundle.fail(cell_id)
        bundle.describe_lane(**info).save()
        return bundle

    return make


@pytest.fixture
def repro(command, clone, monkeypatch, tmp_path):
    """Returns the exit code, the output, and what each lane was asked for."""

    def run(*arguments, given="run"):
        asked = []
        monkeypatch.setattr("desklane.run.stages.lane", lambda *a: asked.append(a) or 1)
        return (*command("repro", tmp_path / given, *arguments, cwd=clone.root), asked)

    return run


def test_a_bundle_gives_cells_a_commit_and_a_look_and_nothing_else(download, repro, clone, sha):
    filters = {"pytest_arguments": ["-p", "evil"], "cell": "*", "repeat": 9}
    facts = {"machine": {"processor": "vax\n::error::x"}, "dirty": True, "dirty_paths": ["a.c"]}
    download("run/native", "open", ref="other", filters=filters, **LOOK, **facts)
    code, printed, asked = repro("--pause-on-failure")
    appearance = {"size": "800x600", "locale": "de_DE", "theme": "dark", "scale": 2}
    options = LaneOptions(
        cell_ids=["open"], appearance=appearance, watch=True, pause_on_failure=True
    )
    folder = str(clone.root / "artifacts/repro" / sha[:12])
    assert (code, asked) == (1, [("native", options, sha, None, folder)])
    assert "  processor: vax ::error::x there, " in printed
    assert "lacks those changes: a.c" in printed


def test_a_zip_of_shards_is_one_rerun_a_lane(download, repro, tmp_path):
    for index, cell_id in enumerate(["open", "close"], start=1):
        shard = {"index": index, "count": 2, "planned": ["save", "deny", "open", "close"]}
        download(f"run/{index}/native", cell_id, shard=shard)
    download("run/green")
    download("run/other", "print")
    shutil.make_archive(tmp_path / "ci", "zip", tmp_path / "run")

    def chosen(*arguments):
        return {lane: o.cell_ids for lane, o, *_ in repro(*arguments, given="ci.zip")[2]}

    assert chosen() == {"native": ["open", "close"], "other": ["print"]}
    assert chosen("--cell", "*e") == {"native": ["close"]}
    assert chosen("--cell", "sav?") == {lane: ["save"] for lane in ("native", "green", "other")}
    assert 'did you mean "close"?' in repro("--cell", "clsoe")[1]


def test_a_green_bundle_runs_nothing(download, repro):
    download()
    code, printed, asked = repro()
    assert (code, "nothing failed" in printed, asked) == (0, True, [])


def test_a_broken_lane_json_is_named_since_the_look_is_lost(download, repro):
    (download("run/native", "open", **LOOK).folder / "lane.json").write_text("{")
    _, printed, asked = repro()
    assert ("lane.json" in printed, asked[0][1]) == (True, LaneOptions(cell_ids=["open"]))


def test_a_cell_without_a_result_is_rerun(download, repro):
    bundle = download()
    bundle.results.remove(bundle.result("save"))
    bundle.save()
    assert repro()[2][0][1].cell_ids == ["save"]


@pytest.mark.parametrize("status", ["error", "ready"])
def test_a_lane_that_wasnt_ready_or_whose_job_failed_is_rerun_whole(download, repro, status):
    bundle = download(job={"command": ["evil"], "exit_status": 1})
    bundle.drop_cells()
    bundle.environment[0]["status"] = status
    bundle.save()
    assert repro()[2][0][1] == LaneOptions()
    assert repro("--cell", "s*")[2][0][1] == LaneOptions(cell_glob="s*")


@pytest.mark.parametrize(
    ("info", "said"),
    [
        ({"sha": "main"}, "no full commit id"),
        ({"sha": "--upload-pack=x"}, "no full commit id"),
        ({"sha": "b" * 40}, f"git fetch origin {'b' * 40}"),
        ({"screen": "800x600 -ac"}, "has the size"),
        ({"locale": "../x"}, "has the locale"),
        ({"scale": 99}, "has the scale"),
    ],
)
def test_a_value_that_cant_be_used_runs_nothing(download, repro, info, said):
    download("run/native", "open", **info)
    code, printed, asked = repro()
    assert (code, said in printed, asked) == (2, True, []), printed


def test_the_download_is_never_written_over(download, repro, clone, sha, tmp_path):
    usual = clone.root / "artifacts/repro" / sha[:12]
    download(usual / "native", "open")
    assert repro(given=usual)[2][0][-1] == f"{usual}-2"
    code, printed, asked = repro("--artifact-dir", usual, given=usual)
    assert (code, "overlaps" in printed, asked) == (2, True, [])


def entry(name, mode=stat.S_IFREG, method=zipfile.ZIP_DEFLATED):
    info = zipfile.ZipInfo(name)
    info.external_attr, info.compress_type = mode << 16, method
    return info


def unpacked(tmp_path, *entries, content=b"x"):
    with zipfile.ZipFile(tmp_path / "ci.zip", "w") as zipped:
        for each in entries:
            zipped.writestr(each, content)
    archive.unpack(tmp_path / "ci.zip", tmp_path / "in/here")


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        ([entry("../out")], "outside"),
        ([entry("a\\..\\..\\out")], "outside"),
        ([entry("/no-such-folder/out")], "outside"),
        ([entry("C:/out")], "outside"),
        ([entry("link", stat.S_IFLNK)], "a link"),
        ([entry("a"), entry("a/b")], "clashes"),
        ([entry("a/" * 30 + "b")], "too long"),
        ([entry("a", method=zipfile.ZIP_BZIP2)], "unusual"),
        ([entry(f"{number}/a") for number in range(30)], "over 50 files"),
    ],
)
def test_a_hostile_zip_is_refused(tmp_path, monkeypatch, entries, said):
    monkeypatch.setattr(archive, "MAX_ENTRIES", 50)
    with pytest.raises(UsageError, match=said):
        unpacked(tmp_path, *entries)
    assert not (tmp_path / "in/out").exists()


def test_a_zip_cant_grow_past_its_limit_even_if_it_lies(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "ALLOWANCE", 2**20)
    size = 2**23
    with pytest.raises(UsageError, match="too large"):
        unpacked(tmp_path, entry("zeros"), content=bytes(size))
    path = tmp_path / "ci.zip"
    path.write_bytes(path.read_bytes().replace(size.to_bytes(4, "little"), b"\x09\0\0\0"))
    with pytest.raises(UsageError, match="no valid zip"):
        archive.unpack(path, tmp_path / "in/here")
    assert (tmp_path / "in/here/zeros").stat().st_size <= 9


def test_a_zip_from_powershell_has_its_folders(tmp_path):
    unpacked(tmp_path, entry("native\\"), entry("native\\lane.json"))
    assert (tmp_path / "in/here/native/lane.json").read_bytes() == b"x"
