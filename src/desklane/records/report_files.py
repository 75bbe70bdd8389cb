"""The reports' names, and the mark by which we know our own from somebody's of the same name."""

import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path

from desklane.records.run import SUMMARY, SUMMARY_MARK

PAGE = "report.html"
JUNIT = "junit.xml"
REPORTS = (SUMMARY, PAGE, JUNIT)
# What the page loads for each cell. A lane's name can't start with "_".
CELL_SCRIPTS = "_report"
SCRIPT_MARK = f"// {SUMMARY_MARK}"


def path_to_write(path: Path, is_ours: Callable[[Path], bool] = lambda _: False) -> Path:
    """Return the path, or if somebody else's file has it, the first such of NAME-2, NAME-3..."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    choices = itertools.chain([path], numbered)
    return next(each for each in choices if not os.path.lexists(each) or is_ours(each))


def summary_path(folder: Path) -> Path:
    """Return where our summary goes. A summary.md of another tool or of the user stays."""
    return path_to_write(folder / SUMMARY, is_our_report)


def is_our_markdown(path: Path) -> bool:
    """Return whether a Markdown file begins with desklane's mark."""
    return path.is_file() and _first_lines(path)[0] == SUMMARY_MARK.encode()


def is_our_report(path: Path) -> bool:
    """Return whether desklane wrote this report or this script of its page."""
    if re.fullmatch(r"summary(-\d+)?\.md", path.name):
        return is_our_markdown(path)
    if path.parent.name == CELL_SCRIPTS and path.suffix == ".js":
        return path.is_file() and _first_lines(path)[0] == SCRIPT_MARK.encode()
    # HTML and XML have to start with their declaration.
    return (
        path.name in REPORTS and path.is_file() and _first_lines(path)[1] == SUMMARY_MARK.encode()
    )


def our_cell_scripts(folder: Path) -> list[Path]:
    scripts = folder / CELL_SCRIPTS
    return [] if scripts.is_symlink() else list(filter(is_our_report, scripts.glob("*.js")))


def our_reports(folder: Path) -> list[Path]:
    """Return the reports in a folder that desklane wrote, with the scripts of their page."""
    named = [summary_path(folder), folder / PAGE, folder / JUNIT]
    return [*filter(is_our_report, named), *our_cell_scripts(folder)]


def in_the_way(folder: Path) -> list[Path]:
    """Return the files that somebody else put where a report would go."""
    paths = [folder / name for name in REPORTS]
    taken = [path for path in paths if os.path.lexists(path) and not is_our_report(path)]
    scripts = folder / CELL_SCRIPTS
    if scripts.is_symlink() or (scripts.exists() and not scripts.is_dir()):
        taken.append(scripts)
    return taken


def _first_lines(path: Path) -> tuple[bytes, bytes]:
    with path.open("rb") as file:
        return file.readline(200).strip(), file.readline(200).strip()
