"""The `launch` fixture, with which a test starts its app itself."""

import os
from collections.abc import Mapping, Sequence

from desklane.driver.app import App
from desklane.errors import UsageError
from desklane.plugin.cell import CellAttempt

__tracebackhide__ = True


class Launch:
    """The type of the `launch` fixture. A cell that takes it starts only when it is called."""

    def __init__(self, cell: CellAttempt) -> None:
        self._cell = cell

    def __call__(
        self,
        *,
        args: Sequence[str | os.PathLike[str]] | None = None,
        env: Mapping[str, str | os.PathLike[str]] | None = None,
        home: str | os.PathLike[str] | None = None,
    ) -> App:
        """Start the cell's apps and its video, and return the first app.

        Each argument adds to what the app's table and the cell's mark give. In `args` and `env`,
        `{home}` stands for the app's new home.

        Args:
            args: Arguments to put after the app's command.
            env: More variables.
            home: A folder whose content is copied into the new home. A relative path starts from
                the project's root.

        Example:
            `app = launch(args=["{home}/note.txt"], home=tmp_path)`
        """
        cell = self._cell
        if cell.session.desktop:
            raise UsageError("the cell's app has been started already", fix="use app.restart()")
        cell.start(cell.planned.launch.plus(cell.project.root, args, env, home))
        return next(iter(cell.apps.values()))
