"""What an upload needs of its destination, and the destination that is a folder here.

The URLs that a user gives: checked, and kept from showing their credentials.
"""

import contextlib
import os
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from desklane.errors import UsageError, describe_os_error
from desklane.report.terminal import shown


class Trouble(NamedTuple):
    cause: str
    fix: str
    may_pass: bool = False


class Store(ABC):
    """Names are relative to the destination, with forward slashes."""

    parallel_transfers = 1

    @abstractmethod
    def connect(self) -> str | None:
        """Returns the destination's URL for a browser, if it is known."""

    @abstractmethod
    def place(self, name: str) -> str:
        """For people, so without credentials."""

    @abstractmethod
    def names_under(self, folder: str) -> set[str]: ...

    @abstractmethod
    def holds(self, name: str, data: bytes) -> bool:
        """Whether a file that was listed has these very bytes."""

    @abstractmethod
    def write(self, name: str, data: bytes) -> None:
        """Whole or not at all, since another upload of the run may be writing it too."""

    @abstractmethod
    def diagnose(self, error: Exception) -> Trouble | None:
        """None for an error that is no fault of the store's."""


def partial_name(path: str) -> str:
    return f"{path.rpartition('/')[0]}/.{os.urandom(4).hex()}.partial"


class FolderStore(Store):
    """Every run ends with a copy to one, so it does without fsspec."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._made: set[str] = set()

    def connect(self) -> None:
        return None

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

    def diagnose(self, error: Exception) -> Trouble | None:
        if not isinstance(error, OSError):
            return None
        return Trouble(describe_os_error(error), "make room, or choose another folder with --to")


# A password may hold a slash or an @ of its own, so it reaches to the last @.
_USER = re.compile(r"(?<=://)(?:[^/\s]*:\S*|[^/\s]*)@")
_QUERY = re.compile(r"(://[^?\s]*)\?[^\s\"']*")


def has_credentials(url: str) -> bool:
    return _USER.search(url) is not None


def without_credentials(text: str, url: str = "") -> str:
    """No URL in the text keeps its user or query, and the password of `url` shows nowhere."""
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


def bucket_url(endpoint: str, path: str) -> str:
    """Where a browser finds BUCKET/PREFIX. The endpoint of AWS names its region."""
    endpoint = without_credentials(endpoint).rstrip("/")
    bucket, slash, prefix = quote(path, errors="replace").partition("/")
    scheme, host, *_ = urlsplit(endpoint)
    # The certificates of AWS don't cover a host for a bucket with a dot in its name.
    if re.fullmatch(r"s3[\w.-]*\.amazonaws\.com(\.cn)?", host) and "." not in bucket:
        return f"{scheme}://{bucket}.{host}{slash}{prefix}"
    return f"{endpoint}/{bucket}{slash}{prefix}"
