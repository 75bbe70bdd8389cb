"""Turns the value of --to into a destination, without contacting it."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from desklane.errors import UsageError
from desklane.system.filesystem import expand_user, make_folder
from desklane.upload.base import Destination, FolderDestination, without_credentials


def default_destination(home: Path) -> Destination:
    return FolderDestination(make_folder(home / ".desklane" / "uploads"))


def destination_of(to: str) -> Destination:
    scheme, separator, rest = to.partition("://")
    scheme = scheme.lower()
    if not separator:
        if not to or re.match("s3:", to, re.I):
            raise UsageError("--to is neither a folder nor a URL; give one, or s3://BUCKET/PREFIX")
        return FolderDestination(expand_user(to).resolve())
    if scheme == "file":
        if not re.match("(localhost)?/", rest):
            raise UsageError(
                f'--to "{without_credentials(to)}" is no place on this machine; '
                "give a folder, or file:///PATH"
            )
        return FolderDestination(Path(unquote(urlsplit(to).path)).resolve())
    if scheme in ("http", "https"):
        raise UsageError(
            f"--to can't write to {scheme}://; for an S3 server, put its address in "
            "AWS_ENDPOINT_URL and give s3://BUCKET/PREFIX"
        )
    if not re.fullmatch(r"[a-z][\w+.-]*", scheme) or re.search(r"::\w+://", rest):
        raise UsageError("--to is no single URL; give SCHEME://PLACE, such as s3://BUCKET/PREFIX")
    # Imported late, so that a copy to a folder doesn't pay for fsspec.
    from desklane.upload.remote import RemoteDestination, S3Destination

    return (S3Destination if scheme in ("s3", "s3a") else RemoteDestination)(f"{scheme}://{rest}")
