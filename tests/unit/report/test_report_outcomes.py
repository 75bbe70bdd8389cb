"""How the reports show a cell's attempts, its unchecked turns and its proof."""

from xml.etree import ElementTree

from playwright.sync_api import expect

from desklane.report.render import write_reports
from desklane.validation.merge import merge
from desklane.validation.validate import validate_bundle

pytest_plugins = ["support.browser"]


def test_an_attempt_has_its_own_outcome_and_time_and_counts_in_the_total(
    bundle, open_report, tmp_path
):
    bundle.retry()
    bundle.result("deny")["duration_ms"] = 0
    bundle.result()["duration_ms"] = 2000
    first = bundle.result()["attempts"][0]
    first["duration_ms"] = 7000
    first["failure"]["source"]["helper"] = {"path": "helpers.py", "line": 8}
    write_reports(merge([validate_bundle(bundle.save())]), tmp_path)
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("time") == "9.000"
    assert "| 9.0 s |" in (tmp_path / "summary.md").read_text()
    expect(open_report(tmp_path).locator(".verdict")).to_contain_text("took 9.0 s in sum")

    page = open_report(tmp_path, "#/native/save?attempt=1")
    heading, contract = page.locator(".heading"), page.get_by_role("region", name="Contract")
    expect(heading).to_contain_text("this attempt took 7.0 s; 9.0 s in all")
    expect(contract).to_contain_text("no effect")
    expect(contract).to_contain_text("fixture_state: not passed")
    expect(page.locator(".source figcaption")).to_have_text(
        ["test_x.py:3", "which led to helpers.py:8"]
    )
    page.get_by_role("button", name="Attempt 2").click()
    expect(heading).to_contain_text("this attempt took 2.0 s")
    expect(contract).to_contain_text("delivered")
    expect(contract).not_to_contain_text("not passed")


def test_unchecked_turns_and_a_vacuous_cell_are_marked(bundle, open_report, tmp_path):
    source = {"path": "test_x.py", "line": 1, "excerpt": ["save.click()"]}
    proof = {"verdict": "vacuous", "message": "it holds without click()", "source": source}
    bundle.result().update(test_status="fail", passed_oracles=[], proof=proof, unchecked_turns=[1])
    write_reports(merge([validate_bundle(bundle.save())]), tmp_path)
    page = open_report(tmp_path)
    expect(page.locator(".verdict")).to_contain_text("Proof: 1 vacuous")
    page.get_by_text("turn 1 unchecked").click()
    expect(page.locator("button.turn")).to_contain_text("unchecked")
    expect(page.get_by_role("region", name="Why it failed").locator("mark")).to_have_text(
        "1save.click()"
    )
