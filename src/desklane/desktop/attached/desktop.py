"""The part of an attached desktop that is the same on Windows and macOS."""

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
from desklane.system.environment import make_home, without_desktop
from desklane.system.programs import Missing

_NO_SHARING = "--watch shares a private desktop, but here the cells run on your own screen"


class AttachedDesktop(ABC):
    """The base of the desktops that desklane attaches to, and doesn't start."""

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
        """Add a line to the desktop's log."""
        with self._log.open("a", encoding="utf-8") as file:
            file.write(f"{fact}\n")

    @abstractmethod
    def window_image(self, window: Window) -> Image.Image | None:
        """Capture a window with its frame, covered or not. Return None if it has changed."""

    def picture(self, windows: Sequence[Window], area: Rect) -> Image.Image | None:
        picture = Image.new("RGB", (area.width, area.height))
        for window in windows:
            if not (image := self.window_image(window)):
                return None
            picture.paste(image, (window.outer.x - area.x, window.outer.y - area.y))
        return picture

    def environment(self, home: Path) -> dict[str, str]:
        return without_desktop() | make_home(home, dict(self.home_folders))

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


class OpeningOrder:
    """Tracks the order in which windows opened, which neither system keeps."""

    def __init__(self) -> None:
        self.oldest_first: list[int] = []

    def update(self, stack: Sequence[Window]) -> None:
        """Take in the present windows. Of two new ones, the lower counts as the older."""
        present = [window.id for window in stack if not window.is_popup]
        known = [number for number in self.oldest_first if number in present]
        self.oldest_first = list(dict.fromkeys([*known, *present]))


def missing_programs(*, to_share: bool) -> list[Missing]:
    """Return no program, since the desktop is there already. Refuse to share it."""
    if to_share:
        raise NotReadyError(_NO_SHARING, fix="leave the flag out")
    return []


def require_default_appearance(appearance: DesktopConfig) -> None:
    """Refuse a locale, theme or scale, since a cell that asks for one must not pass in another."""
    for key in ("locale", "theme", "scale"):
        if getattr(appearance, key) != getattr(DesktopConfig(), key):
            raise NotReadyError(
                f"{key} = {getattr(appearance, key)!r} needs a private desktop; this one is yours, "
                "and desklane changes none of its settings",
                fix='put such cells in a lane with platforms = ["linux"]',
            )
