"""The signals that ask a process to stop, and the thread that acts on them."""

import signal
import sys


def stopping_signals() -> list[signal.Signals]:
    if sys.platform == "win32":
        return [signal.SIGINT, signal.SIGTERM, signal.SIGBREAK]
    # Under nohup, a hang-up stays ignored.
    is_ignored = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if is_ignored else [signal.SIGHUP])]


def heed_interrupts() -> None:
    """Let our owner's `Kept.interrupt` raise KeyboardInterrupt here."""
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, signal.default_int_handler)
