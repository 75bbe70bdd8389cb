"""Finding cells that pytest passed over, which would otherwise leave a lane green in silence."""

import inspect
from collections.abc import Iterator
from types import ModuleType

import pytest


def unseen_cells(module: ModuleType, items: list[pytest.Item]) -> Iterator[str]:
    """The names of marked functions and classes in a module that became no test."""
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
