"""How a cell's attempts become its one result."""

from msgspec import convert
from msgspec.structs import replace
from support.projects import read_lines

from desklane.config.model import DesktopConfig
from desklane.messages import Experiment, PlannedCell
from desklane.records.cells import Case
from desklane.records.rules import conclude
from desklane.report.terminal import OutputBuffer
from desklane.run.cells.result_collector import ResultCollector

CONTRACT = {
    "cell_id": "calc-seven",
    "platform": "linux",
    "display_server": "x11",
    "harness": "calc",
    "toolkit": "gtk3",
    "action": "seven",
    "targeting": "ax",
    "delivery": "foreground",
    "scope": "window",
    "driver_route": "composite",
    "expected_behavior": {"kind": "deliver"},
    "oracles": ["fixture_state"],
}


def test_the_last_run_decides_the_proof_when_a_plugin_reruns_an_experiment(tmp_path):
    case = convert(CONTRACT, Case)
    cell = PlannedCell(node_id="test_seven", apps=["calc"], appearance=DesktopConfig(), case=case)
    experiment = Experiment(
        call_site="here", occurrence=1, checks_after=1, description="a click", source=None
    )
    results = ResultCollector([cell], tmp_path, 0, OutputBuffer())
    results.add(conclude(case, "delivered", passed=case.oracles), experiment)
    results.add(conclude(case, "error", message="a fixture broke"), will_rerun=True)
    results.add(replace(conclude(case, "no_effect"), proof=experiment.proved()))
    (result,) = read_lines(tmp_path / "results.jsonl")
    assert (result["test_status"], result["proof"]["verdict"]) == ("pass", "proved")
