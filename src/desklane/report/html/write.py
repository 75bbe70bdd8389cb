"""Putting the page and its cells' scripts on disk."""

import base64
import hashlib
import html
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from string import Template

from desklane.records.jsonfiles import replace_file
from desklane.records.report_files import CELL_SCRIPTS, PAGE, SCRIPT_MARK, our_cell_scripts
from desklane.records.run import SUMMARY_MARK
from desklane.report.html.cell import CellData, Data
from desklane.report.html.overview import cell_line, run_data
from desklane.report.labels import VERDICTS, counts_line
from desklane.report.links import EvidenceFinder, Links, as_url
from desklane.text import one_line, printable
from desklane.validation.merge import Run, problems_by_cell

# Joined into one script, since a page from file:// can't import modules.
_SCRIPTS = (
    *("dom", "trees", "pictures", "player", "failure", "cell"),
    *("job", "captures", "overview", "main"),
)


def write_page(run: Run, links: Links, target: Path) -> list[Path]:
    earlier = our_cell_scripts(target)
    cells = list(_write_cells(run, links, target))
    replace_file(target / PAGE, _render(run, run_data(run, links) | {"cells": cells}))
    scripts = dict.fromkeys(target / cell["script"] for cell in cells)
    for path in earlier:
        if path not in scripts:
            path.unlink(missing_ok=True)
    return [*scripts, target / PAGE]


def _write_cells(run: Run, links: Links, target: Path) -> Iterator[Data]:
    seen: Counter[str] = Counter()
    for bundle in run.bundles:
        finder, problems = EvidenceFinder(bundle, links), problems_by_cell(bundle)
        for result in bundle.cells:
            is_omitted = links.omits(bundle, result)
            data = CellData(bundle, result, finder).gather(is_omitted=is_omitted)
            key = f"{as_url(bundle.label)}/{as_url(result.cell_id)}"
            # One lane may have run on several platforms.
            seen[key] += 1
            yield cell_line(bundle, result) | {
                "key": key if seen[key] == 1 else f"{key}@{seen[key]}",
                "script": _write_script(data, target),
                "invalid": result.cell_id in problems,
                "omitted": is_omitted,
            }


def _write_script(data: Data, target: Path) -> str:
    """Named by its content, so that no cache or old page can show another cell's evidence."""
    text = f"{SCRIPT_MARK}\ndocument.currentScript.cell = {_as_json(data)};\n"
    name = f"{CELL_SCRIPTS}/{hashlib.sha256(text.encode()).hexdigest()[:20]}.js"
    (target / CELL_SCRIPTS).mkdir(exist_ok=True)
    replace_file(target / name, text)
    return name


def _as_json(data: Data) -> str:
    """ASCII alone, so it reads the same under any content type, and with nothing to end a tag."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _render(run: Run, data: Data) -> str:
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
    return Template(_asset("page.html")).substitute(
        mark=SUMMARY_MARK,
        headline=html.escape(one_line(printable(f"{run.title}: {VERDICTS[run.verdict]}"))),
        counts=counts_line(run),
        data=_as_json(data),
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return (Path(__file__).parent / "assets" / name).read_text(encoding="utf-8")
