"""Finds cells that pytest passed over, which would otherwise leave a run green in silence."""

import ast
import inspect
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

import pytest

from desklane.config.model import Project
from desklane.plugin.assert_rewriting import PROJECTS
from desklane.plugin.source_checks import last_name, parsed

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_CELL_FIXTURES = {"app", "apps", "agent"}
_FOREIGN_FOLDERS = {"node_modules", "site-packages", "__pycache__"}


def under_plain_pytest(
    config: pytest.Config, modules: list[pytest.Module], items: list[pytest.Item]
) -> Iterator[str]:
    """Describe the cells that plain pytest was asked for, and would never run."""
    # In both cases, pytest doesn't list all of a module's tests.
    is_partial = config.getoption("lf", False) or any("::" in word for word in config.args)
    with_cells = {item.path for item in items if item.get_closest_marker("cell")}
    projects = config.stash.get(PROJECTS, {}).values()
    lanes = [p.root / path for p in projects for lane in p.lanes.values() for path in lane.paths]
    for module in modules:
        if not (module.path in with_cells or any(map(module.path.is_relative_to, lanes))):
            continue
        yield from hidden_in_module(module)
        if not is_partial:
            yield from uncollected_in_module(module, items)
    asked = [(config.invocation_params.dir / word).resolve() for word in config.args]
    seen = {module.path for module in modules}
    for project in projects:
        paths = [path for lane in project.lanes.values() for path in lane.paths]
        files = [
            file
            for file in dict.fromkeys(python_files(project, paths))
            if any(file.resolve().is_relative_to(folder) for folder in asked)
            and not (file in seen or is_test_file(file, config))
        ]
        yield from cells_in_uncollected(files, items, project.root)


def uncollected_in_module(module: pytest.Module, items: list[pytest.Item]) -> Iterator[str]:
    """Describe each marked function and class of a collected module that became no test."""
    for name in _uncollected_names(module.obj, items):
        yield (
            f"{module.nodeid}: {name} is marked as a cell, but pytest doesn't collect it; "
            "name a test test_*, and its class Test* with no __init__"
        )


def _uncollected_names(module: ModuleType, items: list[pytest.Item]) -> Iterator[str]:
    tests = [item for item in items if isinstance(item, pytest.Function)]
    names = {test.originalname for test in tests}
    classes = {base for test in tests if test.cls for base in test.cls.__mro__}
    for name, value in vars(module).items():
        if inspect.isclass(value) and value.__module__ == module.__name__:
            marked = [key for key, member in vars(value).items() if _is_marked(member)]
            if value in classes:
                yield from (f"{name}.{key}" for key in marked if key not in names)
            elif marked or _is_marked(value):
                yield name
        elif _is_marked(value) and value.__module__ == module.__name__ and name not in names:
            yield name


def _is_marked(value: object) -> bool:
    is_markable = inspect.isfunction(value) or inspect.isclass(value)
    marks = getattr(value, "pytestmark", []) if is_markable else []
    return any(mark.name == "cell" for mark in (marks if isinstance(marks, list) else [marks]))


def hidden_in_module(module: pytest.Module) -> Iterator[str]:
    """Describe each test that a later one of its name replaces, or that is inside another."""
    for parent in ast.walk(parsed(str(module.path))):
        tests: dict[str, Definition] = {}
        body = getattr(parent, "body", None)
        for node in body if isinstance(body, list) else []:
            for name in _bound_names(node):
                if earlier := tests.pop(name, None):
                    yield (
                        f"{module.nodeid}:{earlier.lineno}: {name} never runs, because line "
                        f"{node.lineno} gives its name to something else; rename one of them"
                    )
            if isinstance(node, Definition) and _is_test(module, node):
                tests[node.name] = node
        if isinstance(parent, ast.FunctionDef) and _is_test(module, parent):
            yield from (
                f"{module.nodeid}:{test.lineno}: {test.name} never runs, because it is inside "
                f"{parent.name}; move it out"
                for test in tests.values()
                if _takes_app(test) and not _is_used(test.name, parent)
            )


def _bound_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [alias.asname or alias.name for alias in node.names]
    return [node.name] if isinstance(node, Definition) else []


def _is_test(module: pytest.Module, node: Definition) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(isinstance(each, Definition) and _is_test(module, each) for each in node.body)
    return module.funcnamefilter(node.name) and "fixture" not in map(last_name, node.decorator_list)


def _takes_app(node: Definition) -> bool:
    arguments = [] if isinstance(node, ast.ClassDef) else node.args.args
    return any(argument.arg in _CELL_FIXTURES for argument in arguments)


def _is_used(name: str, scope: ast.AST) -> bool:
    return any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(scope))


def python_files(project: Project, paths: Iterable[str]) -> Iterator[Path]:
    """Yield the Python files in these lane folders, except those that a lane names itself."""
    named = {project.root / path for lane in project.lanes.values() for path in lane.paths}
    outputs = {project.root / "build", project.root / "dist"}
    for path in paths:
        for parent, folders, names in os.walk(project.root / path):
            folders[:] = sorted(f for f in folders if _is_source(Path(parent, f), outputs))
            files = (Path(parent, name) for name in sorted(names) if name.endswith(".py"))
            yield from (file for file in files if file not in named)


def is_test_file(file: Path, config: pytest.Config) -> bool:
    """Whether the file has a name that pytest looks for."""
    return any(file.match(pattern) for pattern in config.getini("python_files"))


def _is_source(folder: Path, outputs: set[Path]) -> bool:
    if folder.name.startswith(".") or folder.name in _FOREIGN_FOLDERS or folder in outputs:
        return False
    return not any(os.path.lexists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))


def cells_in_uncollected(
    files: Iterable[Path], items: list[pytest.Item], root: Path
) -> Iterator[str]:
    """Describe the cells in files that pytest left out, unless a test file imports them."""
    functions = [inspect.unwrap(i.function) for i in items if isinstance(i, pytest.Function)]
    codes = [function.__code__ for function in functions if hasattr(function, "__code__")]
    imported = {(Path(code.co_filename), code.co_name) for code in codes}
    for file in files:
        for cell in _marked_functions(parsed(str(file)).body, {"cell"}, is_marked=False):
            if (file, cell.name) not in imported:
                yield (
                    f"{Path(os.path.relpath(file, root)).as_posix()}:{cell.lineno}: {cell.name} "
                    "is a cell, but pytest doesn't collect its file; name the file test_*.py, "
                    "and keep it out of collect_ignore and norecursedirs"
                )


def _marked_functions(
    body: list[ast.stmt], marks: set[str], *, is_marked: bool
) -> Iterator[Definition]:
    """Yield the functions with a mark that `marks` names. The file is never imported."""

    def has_mark(*nodes: ast.AST) -> bool:
        return any(last_name(part) in marks for node in nodes for part in ast.walk(node))

    for node in body:
        if isinstance(node, ast.Assign) and "mark" in ast.dump(node) and has_mark(node.value):
            marks = marks | set(map(last_name, node.targets))
    is_marked = is_marked or "pytestmark" in marks
    for node in body:
        if isinstance(node, ast.ClassDef):
            # Any other class is a mixin, for the test classes of any lane.
            if node.name.startswith("Test") or "TestCase" in map(last_name, node.bases):
                is_cell = is_marked or has_mark(*node.decorator_list)
                yield from _marked_functions(node.body, marks, is_marked=is_cell)
        elif isinstance(node, Definition) and "fixture" not in map(last_name, node.decorator_list):
            # Its decorator may be a mark that was imported under any name.
            may_be_marked = is_marked or (node.decorator_list and _takes_app(node))
            if has_mark(*node.decorator_list) or (node.name.startswith("test") and may_be_marked):
                yield node
