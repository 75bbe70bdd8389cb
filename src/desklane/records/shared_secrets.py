"""The secrets and the output folders of a run, as all of its processes know them."""

import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from desklane.redaction import Secret, Secrets

# Longer than this, the lock's holder is frozen, and must not take the run with it.
_LOCK_SECONDS = 10


class SharedSecrets:
    """A journal in a private folder, which each process appends to and follows."""

    def __init__(self, private: Path) -> None:
        # Late, since the tasks that only read records never need it.
        from filelock import FileLock

        self.private = private
        self._lock = FileLock(private / "secrets.lock")
        self.secrets = Secrets()
        self.folders: list[Path] = []
        # The secrets that no file in the folders holds any more.
        self.removed: set[Secret] = set()
        self._journal = private / "secrets.jsonl"
        self._journal.touch(0o600)
        self._offset = 0
        self._reading = threading.RLock()

    def require_open(self) -> None:
        """Raise OSError once a killed run's private folder is gone, so that none makes it anew."""
        self._journal.stat()

    def refresh(self) -> None:
        """Learn what has been added since the last call, by any process."""
        with self._reading:
            if self._journal.stat().st_size == self._offset:
                return
            with self._journal.open("rb") as file:
                file.seek(self._offset)
                *lines, _unfinished = file.read().split(b"\n")
            for line in lines:
                # A full disk may have cut a line.
                with suppress(ValueError):
                    match json.loads(line):
                        case ["folder", str(folder)]:
                            self.folders.append(Path(folder))
                        case ["secret", value, is_guessed]:
                            self.secrets.add(Secret(value, is_guessed))
                        case ["removed", value, is_guessed]:
                            self.removed.add(Secret(value, is_guessed))
                self._offset += len(line) + 1

    def append(self, kind: str, *details: object) -> None:
        """Add an entry. When this returns, no write that began without it is still under way."""
        with self.locked(), self._journal.open("ab") as file:
            file.write(f"\n{json.dumps([kind, *details])}\n".encode())
        self.refresh()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Within the block, the secrets are up to date and no process can add one."""
        self.require_open()
        with ExitStack() as stack:
            with suppress(TimeoutError):
                stack.enter_context(self._lock.acquire(_LOCK_SECONDS, poll_interval=0.002))
            self.refresh()
            yield
