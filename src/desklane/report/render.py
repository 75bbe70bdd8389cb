"""Writing all of a run's reports."""

from collections.abc import Collection
from pathlib import Path

from desklane.records.jsonfiles import replace_file
from desklane.records.run import SUMMARY
from desklane.report import summary
from desklane.report.links import Links
from desklane.report.merge import Run


def write_reports(
    run: Run,
    folder: Path,
    *,
    into: Path | None = None,
    omitted: Collection[tuple[str, str]] = (),
    base_url: str | None = None,
) -> list[Path]:
    """Write the reports into `into`, linked as if they lay in `folder`, and list the files.

    `omitted` holds the lane and id of each cell whose recording an upload leaves out.
    `base_url` is where `folder` is served, and makes the links of summary.md absolute.
    """
    target = into or folder
    target.mkdir(parents=True, exist_ok=True)
    links = Links(folder, base_url=base_url, omitted=frozenset(omitted))
    replace_file(target / SUMMARY, summary.render(run, links))
    return [target / SUMMARY]
