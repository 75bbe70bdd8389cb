"""All of an attached desktop that is the same on each system.

The order in which windows were opened, which neither system keeps.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from desklane.config.model import DesktopConfig
from desklane.desktop.attached.helper_processes import AttachedProbe, AttachedSentinel
from desklane.desktop.protocol import Input, Probe, Sentinel, Window, Windows
from desklane.desktop.xa11y.client import Xa11y
from desklane.errors import NotReadyError
from desklane.records.tree import Rect
from desklane.system.environment import without_desktop
from desklane.system.programs import Missing

# So that an app which keeps to these finds them in the same place on every system.
_XDG_FOLDERS = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "HOME": ".",
}
_NO_SHARING = "--watch shares a private desktop, but here the cells run on your own screen"


def missing_programs(*, to_share: bool) -> list[Missing]:
    if to_share:
        raise NotReadyError(_NO_SHARING, fix="leave the flag out")
    return []


def require_plain(appearance: DesktopConfig) -> None:
    """A cell that asks for a look must not pass in another."""
    for key in ("locale", "theme", "scale"):
        if getattr(appearance, key) != getattr(DesktopConfig(), key):
            raise NotReadyError(
                f"{key} = {getattr(appearance, key)!r} needs a private desktop; this one is yours, "
                "and desklane changes none of its settings",
                fix='put such cells in a lane with platforms = ["linux"]',
            )


class AttachedDesktop(ABC):
    # The package with its probe_window and its sentinel_window.
    package: str
    # The variables that lead an app to the folders of its home.
    home_folders: tuple[tuple[str, str], ...]

    def __init__(
        self, appearance: DesktopConfig, log: Path, windows: Windows, input: Input, scale: float = 1
    ) -> None:
        self.appearance, self.windows, self.input, self._log = appearance, windows, input, log
        self.accessibility = self.controls = Xa11y(without_desktop(), log, input, scale)

    def note(self, fact: str) -> None:
        with self._log.open("a", encoding="utf-8") as file:
            file.write(f"{fact}\n")

    @abstractmethod
    def own_image(self, window: Window) -> Image.Image | None:
        """Of its `outer`, covered or not. None if it has changed since it was listed."""

    def picture(self, windows: Sequence[Window], area: Rect) -> Image.Image | None:
        picture = Image.new("RGB", (area.width, area.height))
        for window in windows:
            if not (image := self.own_image(window)):
                return None
            picture.paste(image, (window.outer.x - area.x, window.outer.y - area.y))
        return picture

    def environment(self, home: Path) -> dict[str, str]:
        folders = {name: home / path for name, path in (*_XDG_FOLDERS.items(), *self.home_folders)}
        for folder in folders.values():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return without_desktop() | {name: str(folder) for name, folder in folders.items()}

    def start_sentinel(self, journal: Path, log: Path) -> Sentinel:
        return AttachedSentinel(self.package, self.windows, journal, log)

    @contextlib.contextmanager
    def open_probe(self, picture: Image.Image) -> Iterator[Probe]:
        with contextlib.closing(AttachedProbe(self.package, self.windows, self._log)) as probe:
            probe.show(picture)
            yield probe

    def require_private(self) -> None:
        self.note("privacy: not checked; this is your own desktop, and desklane adds no way in")

    def share(self, port: int, password_file: Path) -> None:
        raise NotReadyError(_NO_SHARING, fix="leave the flag out")

    def close(self) -> None:
        self.accessibility.close()


class Ages:
    """Of those that are first seen together, the lower one counts as the older."""

    def __init__(self) -> None:
        self.oldest_first: list[int] = []

    def learn(self, stack: Sequence[Window]) -> None:
        present = [window.id for window in stack if not window.is_popup]
        known = [number for number in self.oldest_first if number in present]
        self.oldest_first = list(dict.fromkeys([*known, *present]))
