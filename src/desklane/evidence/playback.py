"""Plays and repairs clips with the system's ffmpeg, which shares no code with our encoder."""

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
_PLAYBACK_TIMEOUT = 30


def missing_programs() -> list[Missing]:
    return missing_from_path({"ffmpeg": "playing and repairing videos"})


def start_playing(clip: Path, area: Rect, pixels: Path, log: Path) -> ManagedProcess:
    """Start an ffmpeg that writes one area of every frame to the file `pixels`, in RGB."""
    frames = ffmpeg.input(f"file:{clip}", f="mp4").crop(area.x, area.y, area.width, area.height)
    return _start(frames.output(f"file:{pixels}", f="rawvideo", pix_fmt="rgb24"), log)


def require_success(player: ManagedProcess) -> None:
    """Wait for the player, and raise NotReadyError if it fails or stalls."""
    if (status := player.wait(_PLAYBACK_TIMEOUT)) != 0:
        ending = f"stalled for {_PLAYBACK_TIMEOUT} s" if status is None else player.describe_exit()
        raise NotReadyError(
            f"the video player (ffmpeg) {ending}", stderr=player.last_output(), fix=FIX
        )


def _copy_playable_part(cut: Path, whole: Path) -> None:
    """Copy what plays of a clip that broke off. If nothing does, there is no copy."""
    copy = ffmpeg.input(f"file:{cut}", f="mp4").output(f"file:{whole}", c="copy")
    # It fails if no frame went through.
    copy = copy.global_args("-abort_on", "empty_output")
    with contextlib.suppress(NotReadyError, OSError), _start(copy, None) as copying:
        if copying.wait(2) == 0:
            return
    whole.unlink(missing_ok=True)


def _start(output: Any, log: Path | None) -> ManagedProcess:
    command = output.global_args("-nostdin", "-loglevel", "error").compile(overwrite_output=True)
    return ManagedProcess(command, env=without_desktop(), log=log)


def salvage(folder: Path, reason: str) -> None:
    """Keep what plays of a recording that broke off, so that its failed cell has valid evidence."""
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / VIDEO).exists():
        _copy_playable_part(folder / VIDEO, folder / PARTIAL_VIDEO)
    explain_missing_clip(folder, reason)
