"""The interface of a judge. It assesses the dimensions, and never gives the verdict."""

from typing import NamedTuple, Protocol

from PIL import Image

from desklane.records.vision import Dimension, Sidecar, Usage


class Screenshot(NamedTuple):
    """An RGB image to judge, with what its sidecar says about it."""

    image: Image.Image
    sidecar: Sidecar


class Judge(Protocol):
    """Assesses screenshots. `usage` counts a model's calls, if it has one."""

    name: str
    usage: Usage | None
    # How many screens are worth judging at once.
    workers: int

    def assess(self, screen: Screenshot) -> dict[str, Dimension]:
        """Return a dimension for each name in JUDGED. Raises DesklaneError if it has no answer."""
