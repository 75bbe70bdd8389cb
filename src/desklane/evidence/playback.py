"""The system's ffmpeg, which shares nothing with our encoder: it plays clips, and mends them.

What is kept of a recording that broke off, so that its failed cell stays valid evidence.
"""

import contextlib
import sys
from pathlib import Path
from typing import Any

import ffmpeg

from desklane.errors import NotReadyError
from desklane.evidence.recording import explain_missing_clip
from desklane.records.recording import PARTIAL_VIDEO, VIDEO
from desklane.records.tree import Rect
from desklane.system.distributions import reinstall_command
from desklane.system.environment import without_desktop
from desklane.system.process.managed import ManagedProcess
from desklane.system.programs import Missing, missing_from_path

FIX = reinstall_command("ffmpeg") if sys.platform == "linux" else "install ffmpeg anew"
_PATIENCE = 30


def missing_programs() -> list[Missing]:
    return missing_from_path({"ffmpeg": "playing and mending videos"})


def start_playing(clip: Path, area: Rect, pixels: Path, log: Path) -> ManagedProcess:
    """Writes that area of every frame to `pixels`, in RGB."""
    frames = ffmpeg.input(f"file:{clip}", f="mp4").crop(area.x, area.y, area.width, area.height)
    return _start(frames.output(f"file:{pixels}", f="rawvideo", pix_fmt="rgb24"), log)


def require_success(player: ManagedProcess) -> None:
    if (status := player.wait(_PATIENCE)) != 0:
        fate = f"stalled for {_PATIENCE} s" if status is None else player.ending()
        raise NotReadyError(
            f"the video player (ffmpeg) {fate}", stderr=player.last_output(), fix=FIX
        )


def mend(cut: Path, whole: Path) -> None:
    """Copy what plays of a clip that broke off. If nothing does, there is no copy."""
    copy = ffmpeg.input(f"file:{cut}", f="mp4").output(f"file:{whole}", c="copy")
    # It fails if no frame went through.
    copy = copy.global_args("-abort_on", "empty_output")
    with contextlib.suppress(NotReadyError, OSError), _start(copy, None) as mending:
        if mending.wait(2) == 0:
            return
    whole.unlink(missing_ok=True)


def _start(output: Any, log: Path | None) -> ManagedProcess:
    command = output.global_args("-nostdin", "-loglevel", "error").compile(overwrite_output=True)
    return ManagedProcess(command, env=without_desktop(), log=log)


def salvage(folder: Path, reason: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / VIDEO).exists():
        mend(folder / VIDEO, folder / PARTIAL_VIDEO)
    explain_missing_clip(folder, reason)
