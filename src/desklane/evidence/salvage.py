"""What is kept of a recording that broke off, so that its failed cell stays valid evidence."""

from pathlib import Path

from desklane.evidence.playback import mend
from desklane.evidence.recording import explain_missing_clip
from desklane.records.recording import PARTIAL_VIDEO, VIDEO


def salvage(folder: Path, reason: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / VIDEO).exists():
        mend(folder / VIDEO, folder / PARTIAL_VIDEO)
    explain_missing_clip(folder, reason)
