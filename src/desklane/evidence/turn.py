"""One action's folder: the state and the picture before it and after it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageDraw

from desklane.desktop import PLATFORM
from desklane.desktop.protocol import Desktop
from desklane.evidence.turn_writer import TurnWriter, png_bytes
from desklane.records import recording
from desklane.records.jsonfiles import encode
from desklane.records.recording import Action, ActionTruth, Capture, Phase, Position, TurnEvidence
from desklane.records.tree import Node, Point, Rect
from desklane.redaction import MASK

_CAPTURED = Capture(status="captured")


class AppState(NamedTuple):
    """The app at one moment. `blind` classifies a tree that couldn't be read."""

    tree: Node
    image: Image.Image | None
    area: Rect
    blind: str | None = None
    # All of the app's windows are, so the image shows none.
    is_minimized: bool = False


class Turn:
    def __init__(
        self, writer: TurnWriter, folder: Path, tool: str, arguments: dict[str, Any], start_ms: int
    ) -> None:
        folder.mkdir()
        self._writer, self._folder = writer, folder
        self._action = Action(
            tool=tool, arguments=arguments, t_start_ms_from_session_start=start_ms
        )
        self._before: Phase | None = None
        # Is given this turn and its after state before anything of the action is written.
        self.before_end: Callable[[Turn, Node], None] = lambda *_: None
        self._may_lack_images = recording.may_lack_images(PLATFORM, tool)
        self._is_before_excused = False
        self._click = Capture(status="not_applicable", classification="not_a_click_action")
        if tool in recording.CLICK_TOOLS:
            self._click.classification = recording.REFUSED_UNRESOLVED

    @property
    def has_begun(self) -> bool:
        return self._before is not None

    def __str__(self) -> str:
        arguments = (f"{name}={value!r}" for name, value in self._action.arguments.items())
        return f"{self._folder.name}: {self._action.tool}({', '.join(arguments)})"

    def hide(self, argument: str) -> None:
        """For one character of a password, which is too short to be masked wherever it occurs."""
        if len(self._action.arguments.get(argument, "")) == 1:
            self._action.arguments[argument] = MASK

    def refuse(self, code: str, why: str) -> None:
        """Call it before `begin`."""
        self._action.action_truth = ActionTruth(effect="refused", refusal_code=code)
        self._action.result_summary = why

    def begin(self, sight: AppState, aim: Point | None = None, route: str | None = None) -> None:
        self._action.driver_route = route
        is_restore = self._may_lack_images and not self._action.action_truth
        if is_restore and sight.is_minimized:
            sight, self._is_before_excused = sight._replace(image=None), True
        self._before = self._keep(sight, ["before_state.json"], ["before.png"])
        if self._is_before_excused:
            self._before.screenshot = _unavailable(recording.RESTORE_EXCUSES["before"])
        elif not sight.image:
            self._writer.has_missed_an_image = True
        if not (aim and sight.image and self._action.tool in recording.CLICK_TOOLS):
            return
        x, y = aim.x - sight.area.x, aim.y - sight.area.y
        self._action.click_point = Position(x=x, y=y)
        if self._action.action_truth:
            self._click.classification = recording.REFUSED_UNDISPATCHED
        else:
            image = sight.image
            self._writer.write(
                [self._folder / "click.png"], lambda: png_bytes(_marked(image, x, y))
            )
            self._click = _CAPTURED

    def end(self, sight: AppState, end_ms: int, error: str | None) -> None:
        if not self._before:
            raise RuntimeError("a turn can't end before it has begun")
        self.before_end(self, sight.tree)
        after = self._keep(
            sight, ["after_state.json", "app_state.json"], ["after.png", "screenshot.png"]
        )
        error = error or self._action.result_summary
        is_excused = self._may_lack_images and not (error or sight.blind)
        if (self._is_before_excused or not sight.image) and not is_excused:
            self._writer.has_missed_an_image = True
        self._action.result_error = bool(error)
        self._action.result_summary = error or f"{self._action.tool}: done"
        self._action.t_ms_from_session_start = end_ms
        self._write_record(["action.json"], self._action)
        evidence = TurnEvidence(before=self._before, after=after, click=self._click)
        self._write_record(["evidence.json"], evidence)

    def _write_record(self, names: list[str], record: object) -> None:
        paths = [self._folder / name for name in names]
        self._writer.write(paths, lambda: encode(record).encode() + b"\n")

    def _keep(self, sight: AppState, state_names: list[str], image_names: list[str]) -> Phase:
        self._write_record(state_names, sight.tree)
        if sight.image:
            self._writer.write_image([self._folder / name for name in image_names], sight.image)
        return Phase(
            state=_unavailable(sight.blind) if sight.blind else _CAPTURED,
            screenshot=_CAPTURED if sight.image else _unavailable("capture_failed"),
            origin=Position(x=sight.area.x, y=sight.area.y),
        )


def desktop_png(desktop: Desktop) -> bytes:
    return png_bytes(desktop.grab().image())


def _unavailable(classification: str) -> Capture:
    return Capture(status="unavailable", classification=classification)


def _marked(image: Image.Image, x: int, y: int) -> Image.Image:
    marked = image.copy()
    draw = ImageDraw.Draw(marked)
    # Red on white shows on any background.
    draw.circle((x, y), 14, outline="white", width=5)
    draw.circle((x, y), 13, outline="red", width=3)
    draw.circle((x, y), 2, fill="red")
    return marked
