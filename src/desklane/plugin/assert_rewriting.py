"""Makes pytest report each plain `assert`, with no setting in the user's project.

pytest has no public way for a plugin to turn that hook on, to keep its bytecode apart, to learn
which file an assert is in, or to see its values. So this uses private names, and pyproject.toml
bounds pytest's version. If the names go, cells fail; they can't pass by mistake.
"""

import ast
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any, Literal

import pytest
from _pytest.assertion import rewrite

from desklane.config.load import load_project
from desklane.config.model import Project
from desklane.errors import UsageError

# The projects that this run of pytest has come across, by their config files.
PROJECTS = pytest.StashKey[dict[Path, Project]]()
# How an assert uses a value: for its truth, as an operator's result, in `!=` or in `is not`.
Use = Literal["tested", "computed", "compared", "identified"]

# Rewritten asserts call these two functions, which they find in pytest's module.
_OPERAND_HOOK, _FAILURE_HOOK = "_desklane_operand", "_desklane_failure"
# Raise its number whenever _ObservingRewriter writes other code, or old bytecode would stay in use.
_BYTECODE_TAG = "desklane2"
_VALUES = ast.Name | ast.Attribute | ast.Call | ast.Subscript


class _ObservingRewriter(rewrite.AssertionRewriter):
    """Passes an assert's operands and its error through our hooks. Its message stays the same."""

    def visit_Assert(self, assert_: ast.Assert) -> list[ast.stmt]:
        self._uses = dict(_operands(assert_.test))
        statements = super().visit_Assert(assert_)
        for node in [node for statement in statements for node in ast.walk(statement)]:
            if isinstance(node, ast.Raise) and node.exc:
                node.exc = self.helper(_FAILURE_HOOK, node.exc)
                ast.fix_missing_locations(node)
        return statements

    def visit(self, node: ast.AST) -> Any:
        rewritten = super().visit(node)
        if not (use := self._uses.get(node)):
            return rewritten
        value, explanation = rewritten
        return self.helper(_OPERAND_HOOK, value, ast.Constant(use)), explanation


def _operands(condition: ast.expr) -> Iterator[tuple[ast.AST, Use]]:
    match condition:
        case ast.BoolOp(values=parts):
            for part in parts:
                yield from _operands(part)
        case ast.Compare(left, [operator], [_]) if isinstance(left, _VALUES):
            if isinstance(operator, ast.NotEq | ast.NotIn | ast.IsNot):
                yield left, "identified" if isinstance(operator, ast.IsNot) else "compared"
        case ast.UnaryOp(ast.Not(), ast.Compare(left, [ast.Eq()], [_])) if isinstance(
            left, _VALUES
        ):
            yield left, "compared"
        case ast.Call(func=ast.Name(id="getattr") | ast.Attribute(attr="get")):
            pass  # A lookup may find nothing, whatever it has found this time.
        case ast.BinOp():
            yield condition, "computed"
        case _ if isinstance(condition, _VALUES):
            yield condition, "tested"


def observe(
    patch: pytest.MonkeyPatch,
    *,
    on_operand: Callable[[object, Use], object],
    on_failure: Callable[[AssertionError], AssertionError],
) -> None:
    """Have every rewritten assert call these. Each must return its first argument."""
    patch.setattr(rewrite, _OPERAND_HOOK, on_operand)
    patch.setattr(rewrite, _FAILURE_HOOK, on_failure)


def report_passing_asserts(config: pytest.Config) -> None:
    """Make pytest call `pytest_assertion_pass` for each assert that holds."""
    # These stay for good, since rewritten code may run after pytest's clean-up.
    for hook in (_OPERAND_HOOK, _FAILURE_HOOK):
        vars(rewrite).setdefault(hook, lambda value, *_: value)
    config._inicache["enable_assertion_pass_hook"] = True
    # pytest's bytecode cache doesn't know of that setting, so keep ours apart.
    patch = pytest.MonkeyPatch()
    patch.setattr(rewrite, "PYC_TAIL", f".{_BYTECODE_TAG}{rewrite.PYC_TAIL}")
    patch.setattr(rewrite, "AssertionRewriter", _ObservingRewriter)
    config.add_cleanup(patch.undo)


def count_asserts_in_helpers(config: pytest.Config, config_file: Path) -> None:
    """Have pytest rewrite the modules in and around the lanes, but not the project's own code."""
    try:
        project = load_project(config_file.parent)
    except UsageError:
        return  # Reported once a cell needs the config.
    config.stash.setdefault(PROJECTS, {})[config_file] = project
    folders = {
        folder
        for lane in project.lanes.values()
        for path in lane.paths
        for folder in (project.root / path, *(project.root / path).parents)
        if folder.is_dir() and project.root in folder.parents
    }
    names = {entry.stem for folder in folders for entry in (folder, *folder.iterdir())}
    pytest.register_assert_rewrite(*(n for n in names if n.isidentifier() and n not in sys.modules))


def asserting_frame() -> FrameType | None:
    """Inside pytest_assertion_pass, return the frame of the assert that held."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "_call_assertion_pass":
        frame = frame.f_back
    return frame.f_back if frame else None
