"""Creating a cell's agent, with its default executor."""

from functools import partial
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from desklane.agent.agent import Agent, AgentContext, ReturnedStep
from desklane.agent.app_adapter import DriverAdapter
from desklane.agent.cache import Store
from desklane.agent.task import Executor
from desklane.config.model import AgentConfig, Project
from desklane.config.options import CellOptions
from desklane.driver.action_log import ActionLog
from desklane.driver.app_session import AppSession
from desklane.errors import UsageError
from desklane.evidence.recording import Recording
from desklane.plugin.cell import CellAttempt
from desklane.records.cells import Step
from desklane.system.environment import in_ci

__tracebackhide__ = True


class _CellAgent(Agent):
    """An agent whose every step is one action in the cell's action log."""

    action_log: ActionLog

    def act(self, instruction: str, **options: Any) -> Step:
        if not self._attempt.adapters:
            raise UsageError("a step needs a running app", fix="call launch() first")
        with self.action_log.action(f"the step {instruction!r}"):
            # The whole step is withheld, since an executor would make up for one missing click.
            if self.action_log.is_withholding:
                app = options.get("app") or next(iter(self._attempt.adapters))
                return ReturnedStep(instruction=instruction, app=app, status="passed")
            return super().act(instruction, **options)


def default_executor(project: Project) -> Executor:
    """Return the executor that the config names."""
    if project.agent.executor == "model":
        from desklane.agent.model_executor import ModelExecutor

        return ModelExecutor(project.model)
    from desklane.agent.literal_executor import LiteralExecutor

    return LiteralExecutor()


def in_effect(config: AgentConfig, cell_options: CellOptions) -> AgentConfig:
    """Return the agent's config as the run's flags and CI change it."""
    mode = cell_options.cache or config.cache or ("read-only" if in_ci() else "read-write")
    if cell_options.prove and mode == "read-write":
        mode = "read-only"
    is_strict = cell_options.strict_cache or (config.strict_cache and not cell_options.heals)
    return replace(config, cache=mode, strict_cache=is_strict)


def new_agent(cell: CellAttempt, item: pytest.Item, executor: Executor, store: Store) -> Agent:
    for fixture, given, methods in (
        ("agent_executor", executor, ["run"]),
        ("agent_store", store, ["read", "write"]),
    ):
        if missing := [name for name in methods if not callable(getattr(given, name, None))]:
            kind = type(given).__name__
            raise UsageError(f"the fixture {fixture} gave a {kind}, which has no {missing[0]}()")
    planned, session = cell.planned, cell.session
    adapters: dict[str, DriverAdapter] = {}
    # The test may start its apps only later, with `launch`.
    cell.on_started = partial(_add_adapters, adapters, session.app_sessions, cell.recording)
    cell.on_started()
    attempt = AgentContext(
        cell=_test_id(item, cell.project.root),
        desktop=f"{planned.case.platform} {planned.appearance.locale}",
        adapters=adapters,
        count_checks=lambda: session.action_log.check_count,
        is_retry=planned.is_retry,
    )
    agent = _CellAgent(
        attempt, in_effect(cell.project.agent, cell.resources.cell_options), executor, store
    )
    agent.action_log = session.action_log
    return agent


def _add_adapters(
    adapters: dict[str, DriverAdapter], sessions: dict[str, AppSession], recording: Recording
) -> None:
    adapters |= {name: DriverAdapter(session, recording) for name, session in sessions.items()}


def _test_id(item: pytest.Item, root: Path) -> str:
    """Return an id that is the same wherever pytest starts, and is unique in the whole project."""
    path = item.path.relative_to(root) if item.path.is_relative_to(root) else Path(item.path.name)
    return f"{path.as_posix()}::{item.nodeid.partition('::')[2]}"
