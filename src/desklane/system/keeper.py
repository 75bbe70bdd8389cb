"""The limit on a command's output."""

from desklane.system.keeping.chores import MAX_OUTPUT_BYTES

__all__ = ["MAX_OUTPUT_BYTES"]
