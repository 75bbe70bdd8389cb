"""The checks of `nox -s latest` and `nox -s compat` can fail, and miss no part or extra."""

import json
import sys
from pathlib import Path

import psutil
import pytest
import yaml
from support.projects import REPOSITORY, finished

from compat.__main__ import SESSIONS, run_parts
from compat.commands import CheckError, output_of
from compat.fixture_cells import require_loaded
from compat.folders import require_no_mounts
from compat.network_settings import copy_network_settings
from compat.part import Part
from compat.pythons import EXTRA_TESTS
from compat.readme import Readme
from compat.venvs import EXTRAS
from compat.workspace import Workspace


def test_a_library_from_another_folder_or_none_at_all_fails(tmp_path):
    record, loaded = tmp_path / "record", [each.path for each in psutil.Process().memory_maps()]
    (libc,) = [Path(path) for path in loaded if Path(path).name.startswith("libc.so")]
    with pytest.raises(CheckError, match="no app was started"):
        require_loaded(record, ["libc.so"], libc.parent)
    record.write_text(json.dumps(loaded) + "\n")
    require_loaded(record, ["libc.so"], libc.parent)
    with pytest.raises(CheckError, match=f"loaded {libc}, which is not in"):
        require_loaded(record, ["libc.so"], tmp_path)
    with pytest.raises(CheckError, match="didn't load libadwaita"):
        require_loaded(record, ["libc.so", "libadwaita"], libc.parent)


def test_the_readme_has_what_the_checks_take_from_it():
    readme = Readme((REPOSITORY / "README.md").read_text())
    assert "pip install git+file:///here" in readme.install_lines("git+file:///here")
    assert "desklane init -- mousepad" in readme.first_commands("mousepad")
    assert "def test_" in readme.example()
    with pytest.raises(CheckError, match=r"no sh block with .*`desklane e2e`"):
        Readme(readme.text.replace("\ndesklane e2e", "\ndesklane run")).first_commands()


def test_a_folder_with_a_mount_below_it_is_not_removed(tmp_path):
    require_no_mounts(tmp_path)
    with pytest.raises(CheckError, match="is a mount"):
        require_no_mounts(Path("/dev"))


def test_a_part_that_fails_to_install_or_to_check_stops_no_other(tmp_path):
    def broken_install(part):
        output_of("no-such-installer")
        yield

    def broken_check(part):
        yield
        output_of("sh", "-c", "exit 7")

    def sound(part):
        yield
        part.versions.append("checked")

    every = (broken_install, broken_check, sound)
    parts = {Part(each.__name__, Workspace(tmp_path), tmp_path / "out"): each for each in every}
    run_parts(parts)
    first, second, third = parts
    assert "there is no no-such-installer" in first.faults[0]
    assert "exited with 7" in second.faults[0]
    assert (third.faults, third.versions) == ([], ["checked"])


def test_the_root_gets_the_callers_index_and_certificates_but_no_folder(tmp_path, monkeypatch):
    (tmp_path / "etc").mkdir()
    (tmp_path / "ours.pem").write_text("a certificate")
    monkeypatch.setenv("PIP_CERT", str(tmp_path / "ours.pem"))
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "file:///wheels https://example.invalid/a%20b")
    copy_network_settings(tmp_path)
    written = (tmp_path / "etc/pip.conf").read_text()
    assert "\nextra-index-url = https://example.invalid/a%20b\n" in written
    assert "\ncert = /etc/pip-cert.pem\n" in written
    assert (tmp_path / "etc/pip-cert.pem").read_text() == "a certificate"


def test_an_unknown_part_is_refused():
    done = finished([sys.executable, "-m", "compat", "latest", "gkt"], cwd=REPOSITORY)
    assert (done.returncode, 'no part "gkt"; choose from python, gtk' in done.stderr) == (2, True)


def test_the_workflow_has_every_part_and_every_extra_has_tests():
    workflow = yaml.safe_load((REPOSITORY / ".github/workflows/compat.yml").read_text())
    assert workflow["jobs"]["compat"]["strategy"]["matrix"]["part"] == list(SESSIONS["compat"])
    assert EXTRA_TESTS.keys() == set(EXTRAS)
