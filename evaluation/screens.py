"""What the makers of screens share: a label, the split, and the folder."""

import hashlib
import random
from pathlib import Path

from desklane.records.jsonfiles import write_json
from desklane.records.vision import Sidecar

GOOD, BAD = "good", "bad"
TUNING, HELD_OUT = "tuning", "held-out"


def split_of(name: str) -> str:
    """Return a screen's split. This was fixed before tuning; a change spoils the held-out set."""
    return HELD_OUT if int(hashlib.sha256(name.encode()).hexdigest(), 16) % 3 == 0 else TUNING


def choices_for(name: str) -> random.Random:
    return random.Random(name)


def save_screen(top: Path, name: str, png: bytes, sidecar: Sidecar) -> None:
    """Save a screen as LABEL.KIND.REST. The judge sees the image and the sidecar, but no name."""
    folder = top / split_of(name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.png").write_bytes(png)
    write_json(folder / f"{name}.json", sidecar)
