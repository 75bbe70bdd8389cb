"""The reports' names, and the mark by which we know our own from somebody's of the same name."""

import os
from pathlib import Path

from desklane.records.run import SUMMARY, SUMMARY_MARK

PAGE = "report.html"
JUNIT = "junit.xml"
REPORTS = (SUMMARY, PAGE, JUNIT)
# What the page loads for each cell. A lane's name can't start with "_".
CELL_SCRIPTS = "_report"
SCRIPT_MARK = f"// {SUMMARY_MARK}"


def is_our_report(path: Path) -> bool:
    is_script = path.parent.name == CELL_SCRIPTS and path.suffix == ".js"
    if not ((is_script or path.name in REPORTS) and path.is_file()):
        return False
    with path.open("rb") as file:
        first, second = file.readline(200).strip(), file.readline(200).strip()
    if is_script:
        return first == SCRIPT_MARK.encode()
    # HTML and XML have to start with their declaration.
    return (first if path.name == SUMMARY else second) == SUMMARY_MARK.encode()


def our_cell_scripts(folder: Path) -> list[Path]:
    scripts = folder / CELL_SCRIPTS
    return [] if scripts.is_symlink() else list(filter(is_our_report, scripts.glob("*.js")))


def in_the_way(folder: Path) -> list[Path]:
    """What somebody else put where a report would go."""
    paths = [folder / name for name in REPORTS]
    taken = [path for path in paths if os.path.lexists(path) and not is_our_report(path)]
    scripts = folder / CELL_SCRIPTS
    if scripts.is_symlink() or (scripts.exists() and not scripts.is_dir()):
        taken.append(scripts)
    return taken
