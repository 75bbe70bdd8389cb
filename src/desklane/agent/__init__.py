"""Plain-language steps, worked out once by an executor and replayed from then on."""

from desklane.agent.agent import Agent
from desklane.agent.store import Store
from desklane.agent.task import Executor, Task

__all__ = ["Agent", "Executor", "Store", "Task"]
