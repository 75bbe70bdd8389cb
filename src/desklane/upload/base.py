"""The interface of an upload's destination, and the destination that is a local folder."""

import contextlib
import os
import re
from pathlib import Path
from typing import Protocol
from urllib.parse import quote, unquote

from desklane.errors import UsageError, describe_os_error
from desklane.report.terminal import shown

# A password may hold a slash or an @ of its own, so it reaches to the last @.
_USER = re.compile(r"(?<=://)(?:[^/\s]*:\S*|[^/\s]*)@")
_QUERY = re.compile(r"(://[^?\s]*)\?[^\s\"']*")


class DestinationError(Exception):
    """A call to a destination failed. It is retried if the cause is transient."""

    def __init__(self, cause: str, fix: str, *, is_transient: bool = False) -> None:
        super().__init__(cause)
        self.fix, self.is_transient = fix, is_transient


class Destination(Protocol):
    """A place that takes uploads. File names are relative to it, with forward slashes."""

    parallel_transfers: int = 1

    def connect(self) -> str | None:
        """Connect, and return the destination's URL for a browser if that is known."""
        return None

    def place(self, name: str) -> str:
        """Return where a file lies, as people are shown it, so without credentials."""

    def names_under(self, folder: str) -> set[str]: ...

    def holds(self, name: str, data: bytes) -> bool:
        """Return whether a file that `names_under` listed has exactly these bytes."""

    def write(self, name: str, data: bytes) -> None:
        """Write a file whole or not at all, since another upload may be writing it too."""

    def diagnose(self, error: Exception) -> DestinationError | None:
        """Explain an error, or return None if it is no fault of the destination's."""


def partial_name(path: str) -> str:
    return f"{path.rpartition('/')[0]}/.{os.urandom(4).hex()}.partial"


class FolderDestination(Destination):
    """A local folder. Every run ends with a copy to one, so it avoids the import of fsspec."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._made: set[str] = set()

    def place(self, name: str) -> str:
        return shown(self.root / name)

    def names_under(self, folder: str) -> set[str]:
        return {
            Path(parent, name).relative_to(self.root).as_posix()
            for parent, _, names in os.walk(self.root / folder)
            for name in names
        }

    def holds(self, name: str, data: bytes) -> bool:
        return (self.root / name).read_bytes() == data

    def write(self, name: str, data: bytes) -> None:
        # Plain strings: for thousands of small files, pathlib costs as much as the copying.
        path = f"{self.root}/{name}"
        if (parent := path.rpartition("/")[0]) not in self._made:
            os.makedirs(parent, exist_ok=True)  # noqa: PTH103
            self._made.add(parent)
        partial = partial_name(path)
        try:
            with open(partial, "xb") as file:  # noqa: PTH123
                file.write(data)
            os.replace(partial, path)  # noqa: PTH105
        except OSError as error:
            with contextlib.suppress(OSError):
                Path(partial).unlink()
            raise OSError(error.errno, error.strerror, path) from None

    def diagnose(self, error: Exception) -> DestinationError | None:
        if not isinstance(error, OSError):
            return None
        return DestinationError(
            describe_os_error(error), "make room, or choose another folder with --to"
        )


def has_credentials(url: str) -> bool:
    return _USER.search(url) is not None


def without_credentials(text: str, url: str = "") -> str:
    """Remove the user and query of each URL in the text, and mask the password of `url`."""
    if (user := _USER.search(url)) and (password := user[0][:-1].partition(":")[2]):
        text = text.replace(user[0], "")
        # A parser that stops at the password's slash quotes only its first part.
        for form in (password, unquote(password), re.split("[/?#]", password)[0]):
            text = text.replace(form, "***") if form else text
    return _QUERY.sub(r"\1", _USER.sub("", text))


def checked_public_url(url: str) -> str:
    if has_credentials(url) or not re.fullmatch(r"https?://[^/\s?#]+[^?#]*", url):
        raise UsageError(
            f'--public-url "{without_credentials(url)}" must be http:// or https://, with no '
            "user, query or fragment; give the address at which a browser finds --to"
        )
    return quote(url.rstrip("/"), safe="%/:[]@+,=", errors="replace")
