import copy
import re

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from desklane.github.outputs import MAX_SUMMARY_BYTES, write_step_summary
from desklane.report.links import Links
from desklane.report.markdown.summary import render
from desklane.report.terminal import harmless
from desklane.validation.merge import lone_lane
from desklane.validation.validate import validate_bundle

PIECES = [
    *(
        "`",
        "``",
        "```",
        "~~~",
        "|",
        "\\",
        "\\|",
        "\n",
        "\r",
        "\n\n",
        " ",
        "\x1b[2J",
        "\0",
        "\u2028",
    ),
    *(
        "<script>",
        "</table>",
        "<!--",
        "[a](b)",
        "![a](b)",
        "# ",
        "**",
        "\ud800",
        "::error::",
        "##[",
    ),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda parts: "".join([*parts, "x"]))


def shape_of(markdown):
    html = MarkdownIt("commonmark").enable("table").render(markdown)
    return re.findall(r"<(/?\w+|!--)", html)


@pytest.fixture
def validated(bundle):
    bundle.add("last")
    bundle.fail("last")
    bundle.skip("deny")
    return validate_bundle(bundle.describe_lane(dirty=True).save())


def test_failures_come_first_with_their_video_and_rerun(validated):
    summary = render(lone_lane(validated), Links(validated.folder))
    assert "1 delivered, 0 refused, 1 failed, 1 skipped" in summary
    assert summary.index("## Failures") < summary.index("## Coverage") < summary.index("## Cells")
    assert "desklane lane native --cell last" in summary
    rows = summary.partition("## Cells")[2].strip().splitlines()[2:]
    assert [row.split("`")[-2] for row in rows[:2]] == [
        "recordings/last-pid7-001/recording.mp4",
        "recordings/save-pid7-001/recording.mp4",
    ]
    assert "no printer" in rows[2]
    assert "| `left_click` | ax | foreground | ❌ 1 failed, ✅ 1 delivered |" in summary


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(hostile)
def test_outside_text_never_changes_the_pages_structure(validated, text):
    def with_text(text):
        changed = copy.deepcopy(validated)
        changed.info.dirty_paths = [text]
        changed.info.plan.name = changed.info.lane = text
        for result in changed.results:
            result.message = result.harness = result.action = result.driver_route = text
        return render(lone_lane(changed), Links(validated.folder))

    page = with_text(text)
    assert shape_of(page) == shape_of(with_text("plain"))
    assert not re.search("[\0\x1b\r\ud800]", page)


@given(hostile)
def test_outside_text_is_never_a_workflow_command(text):
    shown = harmless(text)
    assert "##[" not in shown
    assert "\x1b" not in shown
    assert not any(line.lstrip().startswith("::") for line in shown.splitlines())


def test_a_huge_run_fits_the_step_summary_with_its_failures(validated, tmp_path, monkeypatch):
    passed, _, failed = validated.results
    validated.results = [
        msgspec.structs.replace(passed, cell_id=f"ok-{n}", action=f"act-{n}") for n in range(9000)
    ] + [
        msgspec.structs.replace(failed, cell_id=f"bad-{n}", message="é" * 9000) for n in range(400)
    ]
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "step.md"))
    write_step_summary(lone_lane(validated), tmp_path)
    assert MAX_SUMMARY_BYTES / 2 < (tmp_path / "step.md").stat().st_size < 2**20
    summary = (tmp_path / "step.md").read_text()
    assert "9000 delivered, 0 refused, 400 failed" in summary
    assert "| `bad-399` |" in summary
    assert "9400 videos" in summary
    assert "left out to fit the size limit" in summary
