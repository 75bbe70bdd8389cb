"""What a judge is given, and what it gives back. It never gives the verdict."""

from typing import NamedTuple, Protocol

from PIL import Image

from desklane.records.vision import Dimension, Sidecar, Usage


class Screen(NamedTuple):
    """The image is RGB."""

    image: Image.Image
    sidecar: Sidecar


class Judge(Protocol):
    name: str
    usage: Usage | None
    # How many screens are worth judging at once.
    workers: int

    def assess(self, screen: Screen) -> dict[str, Dimension]:
        """One for each name in JUDGED. Raises DesklaneError if it has no usable answer."""
