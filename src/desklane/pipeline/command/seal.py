"""The files in a bundle that only desklane may write."""

import contextlib
import shutil
from pathlib import Path

from desklane.records.jsonfiles import UnreadableError, read_bytes
from desklane.records.run import ENVIRONMENT, LANE, PREFLIGHT_LOG

# The first marks the folder as ours, without which the next run would refuse to replace it.
_OURS = (".gitignore", ENVIRONMENT, LANE, PREFLIGHT_LOG)


class Seal:
    def __init__(self, bundle: Path) -> None:
        self._contents = {bundle / name: (bundle / name).read_bytes() for name in _OURS}

    def restore(self) -> list[str]:
        """Once the command has ended. Returns the names of those that it had changed."""
        changed = [path for path in self._contents if not self._is_intact(path)]
        for path in changed:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self._contents[path])
        return [path.name for path in changed]

    def _is_intact(self, path: Path) -> bool:
        with contextlib.suppress(UnreadableError):
            return not path.is_symlink() and read_bytes(path) == self._contents[path]
        return False
