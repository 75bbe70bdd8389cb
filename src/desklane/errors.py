"""One error family. Each error carries its exit code and the way out."""

import signal
from enum import IntEnum


class ExitCode(IntEnum):
    GREEN = 0
    FAILED = 1
    USAGE = 2
    NOT_READY = 3
    INVALID = 4


class DesklaneError(Exception):
    """A cause, with labelled details such as `stderr`, `fix` and `log`."""

    exit_code: int = ExitCode.FAILED
    # For programs, in the envelope of an error.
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
    """A wrong flag, config or mark."""

    exit_code = ExitCode.USAGE
    code = "usage"


class NotReadyError(DesklaneError):
    """The machine, the desktop or a build can't do its part."""

    exit_code = ExitCode.NOT_READY
    code = "not_ready"


class GaveUpError(NotReadyError):
    """The machine broke down under a lane, and can't run the cells that are left."""


class AppError(DesklaneError):
    """The app under test didn't start, crashed or stopped answering."""


class ActionError(DesklaneError):
    """An action or a read found no single target that it could use."""


class OutOfTimeError(Exception):
    """A time limit cut a call off. It is no OSError, which would read as a lost connection."""


class Interrupted(BaseException):
    """A signal asked the run to stop. Like KeyboardInterrupt, it passes `except Exception`."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(f"interrupted by {signal.Signals(signal_number).name}")
        self.exit_code = 128 + signal_number


def describe_os_error(error: OSError) -> str:
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}"
