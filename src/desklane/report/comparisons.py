"""The pictures that a screenshot left when it didn't match its baseline."""

from typing import Any

from desklane.records.cells import Evidence
from desklane.records.vision import COMPARED, COMPARISONS
from desklane.report.links import EvidenceFinder, Links, recording_folder
from desklane.validation.bundle import Bundle


def _folders(finder: EvidenceFinder, evidence: Evidence) -> dict[str, str]:
    top = (recording := recording_folder(evidence)) and f"{recording}/{COMPARISONS}"
    return {name: f"{top}/{name}" for name in finder.names_in(top)} if top else {}


def diff_images(bundle: Bundle, evidence: Evidence) -> list[str]:
    """As paths in the bundle."""
    finder = EvidenceFinder(bundle, Links(bundle.folder))
    paths = [f"{folder}/diff.png" for folder in _folders(finder, evidence).values()]
    return [path for path in paths if finder.file(path)]


def shown_comparisons(finder: EvidenceFinder, evidence: Evidence) -> list[dict[str, Any]]:
    def image(path: str) -> dict[str, str]:
        return {"url": found.url} if (found := finder.file(path)) else {"why": "there is none"}

    return [
        {"name": name, "images": {kind: image(f"{folder}/{kind}.png") for kind in COMPARED}}
        for name, folder in _folders(finder, evidence).items()
    ]
