"""What each of our threads does first."""

import signal
import sys


def leave_signals_to_main_thread() -> None:
    """A signal that landed on another wouldn't wake the main thread, which has to act on it."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM, signal.SIGINT, signal.SIGTERM])
