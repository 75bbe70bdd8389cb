"""Makes evidence fit to share, by masking its secrets and cutting its logs to size."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from desklane.records import output_guard
from desklane.records.output_guard import OutputGuard, mask_again, save_finally
from desklane.system.filesystem import folder_for_keeper
from desklane.system.process.managed import ManagedProcess
from desklane.system.process.signals import leave_signals_to_main_thread

_SAVE_SECONDS = 0.25


@contextmanager
def guarding_output() -> Iterator[None]:
    """Keep secrets out of the folders given to `output_guard.protect`, within the block."""
    with folder_for_keeper() as private:
        save_last = [sys.executable, "-P", "-m", output_guard.__name__, str(private)]
        keeper = ManagedProcess(remove=[private], if_owner_dies=save_last)
    with keeper, (guard := OutputGuard(private)).joined():
        stopping = threading.Event()
        saver = threading.Thread(target=_keep_saving, args=[guard, stopping], daemon=True)
        saver.start()
        try:
            yield
        finally:
            stopping.set()
            saver.join()
            guard.save_all(even_large=True)


def _keep_saving(guard: OutputGuard, stopping: threading.Event) -> None:
    """Refresh the masked copies, so that little is lost if every process is killed at once."""
    leave_signals_to_main_thread()
    while not stopping.wait(_SAVE_SECONDS):
        guard.save_all()


def scrub(folder: Path) -> None:
    """Give a folder its final, masked content. Nothing may still write to it."""
    save_finally(folder)
    mask_again(folder)
