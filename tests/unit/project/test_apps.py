"""The parts of `nox -s apps` that need no app."""

import shutil

import pytest
from support.projects import REPOSITORY

from apps import catalog
from apps.__main__ import PAGE, with_table
from apps.trial import FLOW, count_actions
from compat.commands import CheckError


def test_each_app_has_a_flow_with_no_sleep_or_raw_coordinates():
    apps = catalog.load([])
    assert {"calc", "geany"} <= apps.keys()
    for name in apps:
        flow = (catalog.FOLDER / name / FLOW).read_text()
        assert "sleep(" not in flow
        assert ".mouse." not in flow


def test_a_wrong_name_or_key_is_explained(tmp_path):
    (tmp_path / "geany").mkdir()
    (tmp_path / "geany/app.toml").write_text('title = "Geany"\npackage = ["geany"]')
    with pytest.raises(CheckError, match=r'no app "gaeny".*geany'):
        catalog.load(["gaeny"], tmp_path)
    with pytest.raises(CheckError, match=r"app\.toml: .*unknown field `package`"):
        catalog.load([], tmp_path)


def test_the_table_is_replaced_and_the_rest_of_the_page_kept():
    page = PAGE.read_text()
    lines = page.splitlines(keepends=True)
    start = next(number for number, line in enumerate(lines) if line.startswith("| App |"))
    head = "".join(lines[start : start + 2])
    once = with_table(page, f"{head}| A\\1 | 1 |\n")
    assert f"{head}| A\\1 | 1 |\n\n" in once
    assert with_table(once, head) == with_table(page, head)
    assert once.endswith(page[page.index("\n## ") :])


def test_a_bundle_that_is_not_valid_has_no_count(tmp_path):
    sample = next(REPOSITORY.glob("tests/samples/**/results.jsonl")).parent
    shutil.copytree(sample, tmp_path / "lane")
    shutil.rmtree(tmp_path / "lane/recordings")
    with pytest.raises(CheckError, match="no valid bundle"):
        count_actions(tmp_path / "lane")
