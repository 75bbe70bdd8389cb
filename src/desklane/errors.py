"""The errors that desklane raises. Each carries its exit code, its cause and its remedy."""

import signal
from enum import IntEnum


class ExitCode(IntEnum):
    """The exit codes of the tasks."""

    GREEN = 0
    FAILED = 1
    USAGE = 2
    NOT_READY = 3
    INVALID = 4


class DesklaneError(Exception):
    """The base class of desklane's errors. Its text is the cause, and then a line for each detail.

    Args:
        cause: What went wrong. It is also the attribute `cause`.
        **details: Labelled facts, such as `fix`, `stderr` and `log`. They are also the
            dictionary `details`.

    Example:
        ```python
        try:
            app.get_by_role("button", name="Save").click()
        except DesklaneError as error:
            print(error.cause, error.details.get("fix"))
            raise
        ```
    """

    exit_code: int = ExitCode.FAILED
    # The error's name for programs, in JSON output.
    code = "failed"

    def __init__(self, cause: str, **details: str) -> None:
        super().__init__(cause)
        self.cause = cause
        self.details = details

    def __str__(self) -> str:
        lines = [self.cause]
        for label, value in self.details.items():
            for index, line in enumerate(value.splitlines()):
                lines.append(f"  {'' if index else label + ':':<7} {line}")
        return "\n".join(lines)


class UsageError(DesklaneError):
    """A flag, the config or a mark is wrong."""

    exit_code = ExitCode.USAGE
    code = "usage"


class NotReadyError(DesklaneError):
    """The machine, the desktop or a build can't do its part."""

    exit_code = ExitCode.NOT_READY
    code = "not_ready"


class GaveUpError(NotReadyError):
    """The machine broke down under a lane, and can't run the cells that are left."""


class AppError(DesklaneError):
    """The app under test didn't start, crashed or stopped answering.

    Args:
        cause: What happened to the app.
        **details: Labelled facts, such as its last output and the path of its `log`.

    Example:
        ```python
        try:
            app.get_by_role("button", name="Import").click()
        except AppError as error:
            error.add_note("while importing large.csv")
            raise
        ```
    """


class ActionError(DesklaneError):
    """An action or a read couldn't be carried out.

    Most often, the locator matched no widget in time, matched several, or matched one that can't
    take the action. A wrong argument, such as an unknown key or role, raises it too.

    Args:
        cause: What couldn't be done, and why.
        **details: Labelled facts, such as the `fix`.

    Example:
        ```python
        with pytest.raises(ActionError):
            app.get_by_role("button", name="Delete").click(timeout=500)
        ```
    """


class OutOfTimeError(Exception):
    """A time limit cut a call off. It is no OSError, which would read as a lost connection."""


class Interrupted(BaseException):
    """A signal asked the run to stop. Like KeyboardInterrupt, it passes `except Exception`."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(f"interrupted by {signal.Signals(signal_number).name}")
        self.exit_code = 128 + signal_number


def describe_os_error(error: OSError) -> str:
    """Return the error's file and reason, without its number."""
    prefix = f"{error.filename}: " if error.filename else ""
    return f"{prefix}{error.strerror or error}"
