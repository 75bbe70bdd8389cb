"""What an executor is given, and all that it may do."""

import time
from typing import NamedTuple, NoReturn, Protocol, get_args

from desklane.agent.app_adapter import Aim, AppAdapter
from desklane.agent.selectors import place_of, title_of, widgets_at
from desklane.agent.step_recorder import Deed, Trail
from desklane.agent.values import Values
from desklane.driver.waiting import ACTION_TIMEOUT_MS
from desklane.errors import ActionError, DesklaneError
from desklane.records.flows import KEYBOARD, WITH_TEXT, Verb
from desklane.records.tree import Node
from desklane.text import counted, suggest

__tracebackhide__ = True

# A widget that an executor has seen is in one of the last trees that it asked for.
_TREES_KEPT = 8


class StepError(DesklaneError):
    """A step in words can't be done: its executor gave up, or ran out of actions or time."""


class Budget(NamedTuple):
    actions: int
    milliseconds: float


class Executor(Protocol):
    """Works out a step that has no usable recording. The `agent_executor` fixture returns one."""

    def run(self, task: "Task") -> None:
        """Carry out the step, and return nothing once it is done.

        `task.give_up`, a spent budget and an action's error fail the step. Any other exception
        fails the cell, but is no verdict on the step.

        Args:
            task: The step, with the means to see the app and act on it.

        Example:
            ```python
            def run(self, task):
                task.perform("press", text="Control+S")
            ```
        """


class Task:
    """One step as an executor gets it, with the means to see the app and act on it.

    Attributes:
        instruction: The step's words, with their `{name}` placeholders.
        values: What each placeholder stands for. A secret is `***`.
        handover: Why the replay stopped, if there was a recording.
        model_calls: A count for the reports, to which the executor adds its calls of a model.
    """

    def __init__(
        self, hand: AppAdapter, values: Values, trail: Trail, budget: Budget, handover: str | None
    ) -> None:
        self.instruction, self.values = values.instruction, values.shown
        self.handover = handover
        self.model_calls = 0
        self._hand, self._values, self._trail, self._budget = hand, values, trail, budget
        self._deadline = time.monotonic() + budget.milliseconds / 1000
        self._tries = 0
        self._trees: list[Node] = []
        self._failure: StepError | None = None
        self._is_over = self._is_restless = False

    @property
    def done(self) -> list[Deed]:
        """The actions so far, replayed ones too, each with `verb`, `role`, `name` and `text`."""
        return self._trail.deeds

    @property
    def actions_left(self) -> int:
        """The number of actions that the executor may still take."""
        return self._budget.actions - self._tries

    @property
    def seconds_left(self) -> float:
        """The time in which the executor may still start an action."""
        return max(self._deadline - time.monotonic(), 0)

    def tree(self) -> Node:
        """Return the part of the app's accessibility tree that is in view now.

        Returns:
            The root. Each widget has `role`, `name`, `text`, `value`, `states`, `children` and
                `walk()`.

        Example:
            `buttons = [widget for widget in task.tree().walk() if widget.role == "button"]`
        """
        self._require_open()
        self._trees = [self._rested_tree(), *self._trees[: _TREES_KEPT - 1]]
        return self._trees[0]

    def perform(self, verb: Verb, widget: Node | None = None, text: str = "") -> None:
        """Take one action, which is recorded for later replays.

        Args:
            verb: `click`, `dblclick`, `right_click`, `fill`, `type`, `press`, `check`, `uncheck`,
                `select_option` or `scroll`.
            widget: A widget from `tree()`. Without one, `type` and `press` go to the focus.
            text: The text, key, option or direction. Placeholders in it are filled in.

        Raises:
            ActionError: The action is incomplete, or its widget can't be used.
            StepError: The step has run out of actions or time.

        Example:
            `task.perform("press", text="Control+S")`
        """
        self._require_open()
        self._spend()
        if verb not in get_args(Verb):
            raise ActionError(f'there is no action "{verb}"; {suggest(str(verb), get_args(Verb))}')
        if widget is None and verb not in KEYBOARD:
            raise ActionError(f"{verb} needs a widget")
        if not isinstance(text, str) or (verb in WITH_TEXT and verb != "fill" and not text):
            raise ActionError(f"{verb} needs a text, not {text!r}")
        if self._is_restless and widget:
            self._rested_tree()
        aim = self._aim_at(widget) if widget else self._hand.aim_at_focus(self._rested_tree())
        self._is_restless = True
        self._trail.take(verb, aim, self._values.typed(text) if verb in WITH_TEXT else "")

    def give_up(self, why: str) -> NoReturn:
        """Fail the step by raising `StepError`. It stays failed even if the executor catches that.

        Args:
            why: The reason, for the report.

        Example:
            `task.give_up("I only save notes")`
        """
        self._fail(why)

    def _rested_tree(self) -> Node:
        """So that neither the executor nor the recording takes a passing state for an effect."""
        is_restless, self._is_restless = self._is_restless, False
        before = self._trail.last_tree
        return self._hand.rested_tree(before) if is_restless and before else self._hand.tree()

    def _aim_at(self, widget: Node) -> Aim:
        seen_in = next((tree for tree in self._trees if tree.path_to(widget)), None)
        if not seen_in:
            raise ActionError(f"{widget!s:.200} is no widget of the last trees from task.tree()")
        place = place_of(widget, seen_in)

        def find(tree: Node) -> list[Node]:
            # A toolkit may make a widget anew, or use the same one for another row.
            alike = widgets_at(place, tree)
            was_alone = len(widgets_at(place, seen_in)) == 1
            same = [node for node in alike if node.ref == widget.ref]
            return alike if was_alone and not same else same

        timeout = min(self.seconds_left * 1000, ACTION_TIMEOUT_MS)
        return self._hand.aim(find, title_of(widget), timeout)

    def _spend(self) -> None:
        if not self.actions_left:
            limit = counted(self._budget.actions, "action")
            self._fail(f"it wasn't done in {limit}", "split it up, or raise max_actions")
        if not self.seconds_left:
            limit = f"{self._budget.milliseconds:g} ms"
            self._fail(f"it wasn't done in {limit}", "split it up, or raise its timeout")
        self._tries += 1

    def _fail(self, why: str, fix: str = "") -> NoReturn:
        self._failure = StepError(f"the step {self.instruction!r} failed: {why}", fix=fix)
        raise self._failure

    def _require_open(self) -> None:
        if self._is_over:
            raise DesklaneError("this task's step is over; an executor acts only inside run()")
        if self._failure:
            raise self._failure


def spelled_out(task: Task, text: str) -> str:
    """With its secrets too, which only the embedded executor may see."""
    return task._values.actual(text)


def carry_out(task: Task, executor: Executor) -> Node:
    """Returns the tree at the step's end. A failure stands even if the executor caught it."""
    try:
        returned: object = executor.run(task)  # type: ignore[func-returns-value]
        task._require_open()
        if returned is not None:
            raise DesklaneError(
                f"{type(executor).__name__}.run() returned a {type(returned).__name__}",
                fix="return nothing once the step is done, or call task.give_up(why)",
            )
        return task._rested_tree()
    finally:
        task._is_over = True
