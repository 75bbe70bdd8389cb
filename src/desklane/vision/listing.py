"""Sorts the files below a folder into images, JSON files, and what the gate passes over."""

from dataclasses import dataclass, field
from pathlib import Path

from desklane.records.report_files import is_our_markdown
from desklane.records.run import EARLIER_FOLDER, ENVIRONMENT, RERUNS_FOLDER
from desklane.records.vision import CAPTURES, MARKED, is_our_vision_report

# Those that can't be decoded are here too, so that they get an ERROR and not a pass.
IMAGE_SUFFIXES = (
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".avif", ".gif", ".bmp"),
    *(".tif", ".tiff", ".ppm", ".pgm", ".pnm", ".heic", ".heif", ".jxl", ".xwd"),
)
_NO_SCREENSHOTS = ("node_modules", "__pycache__", EARLIER_FOLDER, RERUNS_FOLDER)


@dataclass
class Listing:
    """The files below `top`. `passed_over` has a line for each of the others, with the reason."""

    top: Path
    images: list[Path] = field(default_factory=list)
    json_files: list[Path] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.top).as_posix()

    def sidecars(self) -> dict[Path, Path]:
        """Return NAME.json, or else NAME.png.json, for each image that has one."""
        by_stem = {path.with_suffix(""): path for path in self.json_files}
        pairs = ((i, by_stem.get(i.with_suffix("")) or by_stem.get(i)) for i in self.images)
        return {image: sidecar for image, sidecar in pairs if sidecar}

    def pass_over(self, path: Path, reason: str) -> None:
        self.passed_over.append(f"{self.name_of(path)}: {reason}")


def list_folder(top: Path) -> Listing:
    """List a folder and its subfolders. Raises OSError if one of them can't be read."""
    listing = Listing(top)
    _add_folder(listing, top)
    return listing


def _add_folder(listing: Listing, folder: Path) -> None:
    entries = sorted(folder.iterdir())
    # A recording's images show an app between two actions, so nobody expects them to be right.
    if (folder / ENVIRONMENT).is_file() and (folder / "recordings").is_dir():
        listing.pass_over(folder, f"of a bundle, only {CAPTURES}/ is judged")
        entries = [entry for entry in entries if entry.name == CAPTURES]
    for entry in entries:
        if not entry.is_dir():
            _add_file(listing, entry)
        elif entry.is_symlink():
            listing.pass_over(entry, "a link to a folder; judge that folder on its own")
        elif entry.name.startswith(".") or entry.name in _NO_SCREENSHOTS:
            listing.pass_over(entry, "a hidden folder or a tool's; judge it on its own")
        else:
            _add_folder(listing, entry)


def _add_file(listing: Listing, path: Path) -> None:
    suffix = path.suffix.lower()
    if _is_our_output(path):
        return
    if path.name.startswith("."):
        if suffix in (*IMAGE_SUFFIXES, ".json"):
            listing.pass_over(path, "a hidden file")
    elif suffix in IMAGE_SUFFIXES:
        listing.images.append(path)
    elif suffix == ".json":
        listing.json_files.append(path)
    else:
        listing.pass_over(path, "no screenshot or JSON file, by its name")


def _is_our_output(path: Path) -> bool:
    if path.parent.name == MARKED and ".marked" in path.name:
        return True
    return is_our_vision_report(path) or (path.suffix == ".md" and is_our_markdown(path))
