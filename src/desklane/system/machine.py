"""The facts of this machine that may explain why a run differs from another's."""

import platform


def describe_machine() -> dict[str, str]:
    return {"processor": platform.machine()}
