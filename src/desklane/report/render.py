"""Writes all of a run's reports."""

from collections.abc import Collection
from pathlib import Path

from desklane.records.jsonfiles import replace_file
from desklane.records.report_files import CELL_SCRIPTS, JUNIT, PAGE, in_the_way, summary_path
from desklane.report.html.write import write_page
from desklane.report.junit import render_junit
from desklane.report.links import Links
from desklane.report.markdown import summary
from desklane.validation.merge import Run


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
    A page or junit.xml that is somebody else's stays, and ours is then not written.
    """
    target = into or folder
    target.mkdir(parents=True, exist_ok=True)
    already_out = {(bundle.lane, cell_id) for bundle in run.bundles for cell_id in bundle.omitted}
    links = Links(folder, base_url=base_url, omitted=frozenset({*omitted, *already_out}))
    written = [summary_path(target)]
    replace_file(written[0], summary.render(run, links))
    taken = {path.name for path in in_the_way(target)}
    if JUNIT not in taken:
        replace_file(target / JUNIT, render_junit(run, links))
        written.append(target / JUNIT)
    if not taken & {PAGE, CELL_SCRIPTS}:
        written += write_page(run, links, target)
    return written
