"""Giving a cell its agent."""

from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from desklane.agent import Agent, Executor, Store
from desklane.agent.agent import Attempt, Concluded
from desklane.agent.app_adapter import DriverAdapter
from desklane.agent.store import FolderStore
from desklane.config.model import AgentConfig, Project
from desklane.config.options import Switches
from desklane.driver.action_log import ActionLog
from desklane.errors import UsageError
from desklane.plugin.cell import CellRun
from desklane.records.flows import CACHE_FOLDER
from desklane.records.steps import Step
from desklane.system.environment import in_ci

__tracebackhide__ = True


class _CellAgent(Agent):
    """An agent whose every step is one action in the cell's ledger."""

    action_log: ActionLog

    def act(self, instruction: str, **options: Any) -> Step:
        with self.action_log.action(f"the step {instruction!r}"):
            # The whole step is withheld, since an executor would make up for one missing click.
            if self.action_log.is_withholding:
                app = options.get("app") or next(iter(self._attempt.hands))
                return Concluded(instruction=instruction, app=app, status="passed")
            return super().act(instruction, **options)


def default_executor(project: Project) -> Executor:
    if project.agent.executor == "model":
        from desklane.agent.model_executor import ModelExecutor

        return ModelExecutor(project.model)
    from desklane.agent.literal_executor import LiteralExecutor

    return LiteralExecutor()


def default_store(project: Project) -> Store:
    return FolderStore(project.root / CACHE_FOLDER)


def in_effect(config: AgentConfig, switches: Switches) -> AgentConfig:
    mode = switches.cache or config.cache or ("read-only" if in_ci() else "read-write")
    if switches.prove and mode == "read-write":
        mode = "read-only"
    is_strict = switches.strict_cache or (config.strict_cache and not switches.heals)
    return replace(config, cache=mode, strict_cache=is_strict)


def new_agent(cell: CellRun, item: pytest.Item, executor: Executor, store: Store) -> Agent:
    for fixture, given, methods in (
        ("agent_executor", executor, ["run"]),
        ("agent_store", store, ["read", "write"]),
    ):
        if lacking := [name for name in methods if not callable(getattr(given, name, None))]:
            kind = type(given).__name__
            raise UsageError(f"the fixture {fixture} gave a {kind}, which has no {lacking[0]}()")
    planned, scene = cell.planned, cell.session
    attempt = Attempt(
        cell=_test_id(item, cell.project.root),
        desktop=f"{planned.case.platform} {planned.appearance.locale}",
        hands={
            name: DriverAdapter(session, cell.recording)
            for name, session in scene.app_sessions.items()
        },
        count_checks=lambda: scene.action_log.check_count,
        is_retry=planned.is_retry,
    )
    agent = _CellAgent(
        attempt, in_effect(cell.project.agent, cell.resources.switches), executor, store
    )
    agent.action_log = scene.action_log
    return agent


def _test_id(item: pytest.Item, root: Path) -> str:
    """The same wherever pytest starts. A cell's id is unique only in its lane."""
    path = item.path.relative_to(root) if item.path.is_relative_to(root) else Path(item.path.name)
    return f"{path.as_posix()}::{item.nodeid.partition('::')[2]}"
