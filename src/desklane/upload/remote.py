"""The destinations that fsspec reaches, which are S3 buckets and its other file systems."""

import ftplib
import hashlib
import re
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, urlsplit

import fsspec

from desklane.errors import NotReadyError, UsageError
from desklane.text import one_line, shorten, suggest
from desklane.upload.base import (
    Destination,
    DestinationError,
    has_credentials,
    partial_name,
    without_credentials,
)

_PERMANENT_ERRORS = (
    PermissionError,
    FileNotFoundError,
    NotADirectoryError,
    NotImplementedError,
    TypeError,
    ValueError,
    ftplib.error_perm,
)
# The machine's own table of types differs from one system to the next.
_CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json; charset=utf-8",
    # A browser would download application/jsonl, and not show it.
    ".jsonl": "text/plain; charset=utf-8",
    ".log": "text/plain; charset=utf-8",
    ".md": "text/markdown; charset=utf-8",
    ".mkv": "video/x-matroska",
    ".mp4": "video/mp4",
    ".png": "image/png",
    ".svg": "image/svg+xml; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".webm": "video/webm",
    ".xml": "application/xml; charset=utf-8",
}
_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_BAD_KEYS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken")
_BAD_REGION = ("PermanentRedirect", "AuthorizationHeaderMalformed")
_BUSY = ("RequestTimeout", "SlowDown", "BadDigest", "IncompleteBody", "OperationAborted", "429")


class RemoteDestination(Destination):
    """Any file system that fsspec has a URL scheme for."""

    _files: Any
    _root: str
    _install_hint = ""

    def __init__(self, url: str) -> None:
        self._url = url
        self._listed: dict[str, dict[str, Any]] = {}
        scheme = url.partition("://")[0]
        try:
            # Only an asynchronous file system can be called from several threads at once.
            self._is_object_store = fsspec.get_filesystem_class(scheme).async_impl
        except ValueError:
            choices = suggest(scheme, ["file", "s3", "gs", "az", "sftp", "ftp", "smb"])
            raise UsageError(f'--to has the unknown scheme "{scheme}"; {choices}') from None
        except ImportError as error:
            raise NotReadyError(
                f"{scheme}:// needs a package that isn't installed",
                fix=self._install_hint or str(error),
            ) from None
        self.parallel_transfers = 8 if self._is_object_store else 1

    def connect(self, **options: Any) -> str | None:
        self._files, root = fsspec.url_to_fs(
            self._url, skip_instance_cache=True, use_listings_cache=False, **options
        )
        self._root = root.rstrip("/")
        return None

    def place(self, name: str) -> str:
        return f"{without_credentials(self._url).rstrip('/')}/{name}"

    def names_under(self, folder: str) -> set[str]:
        found = self._files.find(f"{self._root}/{folder}", detail=True)
        listed = {path.removeprefix(f"{self._root}/"): entry for path, entry in found.items()}
        self._listed |= listed
        return set(listed)

    def holds(self, name: str, data: bytes) -> bool:
        if self._listed[name]["size"] != len(data):
            return False
        try:
            return bool(self._files.cat_file(f"{self._root}/{name}") == data)
        except (PermissionError, FileNotFoundError):
            return False

    def write(self, name: str, data: bytes) -> None:
        path = f"{self._root}/{name}"
        if self._is_object_store:
            self._files.pipe_file(path, data)
            return
        self._files.makedirs(path.rpartition("/")[0], exist_ok=True)
        self._files.pipe_file(partial := partial_name(path), data)
        self._files.mv(partial, path)

    def diagnose(self, error: Exception) -> DestinationError:
        # Each file system has errors of its own, so any error counts as the destination's.
        fix = "check the URL, its credentials, and that the server is up and can be written to"
        return DestinationError(
            self._described(error), fix, is_transient=not isinstance(error, _PERMANENT_ERRORS)
        )

    def _described(self, error: BaseException) -> str:
        text = without_credentials(str(error), self._url)
        return shorten(one_line(text), 400) or type(error).__name__


class S3Destination(RemoteDestination):
    """An S3 bucket. Its endpoint, region and credentials are found as by any AWS tool."""

    _install_hint = "install desklane as before, with [s3] after its path"

    def __init__(self, url: str) -> None:
        if has_credentials(url):
            raise UsageError(f"--to holds credentials; give s3://BUCKET/PREFIX, and set {_KEYS}")
        scheme, _, path = url.partition("://")
        self._bucket = path.partition("/")[0]
        if not re.fullmatch(r"[\w.-]+", self._bucket, re.ASCII) or "?" in path:
            raise UsageError(
                f'--to "{without_credentials(url)}" is not s3://BUCKET/PREFIX; '
                "a server's address goes in AWS_ENDPOINT_URL"
            )
        # A browser would fold these parts away, and so miss the files.
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if ".." in parts:
            raise UsageError('--to has ".." in it, which a bucket takes for a name; leave it out')
        super().__init__(f"{scheme}://{'/'.join(parts)}")
        self._endpoint = "the endpoint"

    def connect(self, **options: Any) -> str:
        # The retries are ours: those of s3fs and botocore would multiply them.
        limits = {"connect_timeout": 5, "read_timeout": 20, "retries": {"total_max_attempts": 1}}
        super().connect(config_kwargs=limits, **options)
        self._files.retries = 1
        endpoint = self._files.s3.meta.endpoint_url
        self._endpoint = without_credentials(endpoint)
        if has_credentials(endpoint):
            raise NotReadyError(
                f"the address of {self._endpoint} holds credentials",
                fix=f"take them out of AWS_ENDPOINT_URL, and set {_KEYS}",
            )
        return bucket_url(self._endpoint, self._root)

    def holds(self, name: str, data: bytes) -> bool:
        # The ETag is the MD5, unless the object is encrypted or came in parts.
        tag = self._listed[name].get("ETag", "").strip('"')
        is_same = tag == hashlib.md5(data, usedforsecurity=False).hexdigest()
        return is_same or super().holds(name, data)

    def write(self, name: str, data: bytes) -> None:
        kind = _CONTENT_TYPES.get(PurePosixPath(name).suffix.lower(), "application/octet-stream")
        self._files.pipe_file(f"{self._root}/{name}", data, ContentType=kind)

    def diagnose(self, error: Exception) -> DestinationError:
        detail, kind = self._described(error), type(error).__name__
        # s3fs turns the server's answer into an OSError, and keeps it as the cause.
        answer = getattr(error.__cause__, "response", None) or {}
        code = answer.get("Error", {}).get("Code")
        status = answer.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        if re.search("Credential|Profile|Token|Config", kind):
            return DestinationError(
                f"no usable AWS credentials: {detail}", f"set {_KEYS}, or AWS_PROFILE"
            )
        if code == "NoSuchBucket":
            cause = f'there is no bucket "{self._bucket}" at {self._endpoint}'
            return DestinationError(cause, "create it, or correct --to or AWS_ENDPOINT_URL")
        if code in _BAD_KEYS:
            cause = f"{self._endpoint} refused the credentials ({code})"
            return DestinationError(cause, f"correct {_KEYS}, and AWS_SESSION_TOKEN if it is set")
        if code in _BAD_REGION:
            return DestinationError(detail, "set AWS_DEFAULT_REGION to the bucket's region")
        if status == 403:
            cause = f'{self._endpoint} denied access to the bucket "{self._bucket}": {detail}'
            return DestinationError(
                cause, f"set {_KEYS} to keys with s3:ListBucket and s3:PutObject on it"
            )
        fix = "check AWS_ENDPOINT_URL, and that the S3 server is up"
        if kind == "EndpointConnectionError":
            return DestinationError(f"can't connect to {self._endpoint}", fix, is_transient=True)
        if status:
            cause = f"{self._endpoint} answered {status}: {detail}"
            return DestinationError(cause, fix, is_transient=status >= 500 or code in _BUSY)
        return DestinationError(detail, fix, is_transient=super().diagnose(error).is_transient)


def bucket_url(endpoint: str, path: str) -> str:
    """Return where a browser finds BUCKET/PREFIX. The endpoint of AWS names its region."""
    endpoint = without_credentials(endpoint).rstrip("/")
    bucket, slash, prefix = quote(path, errors="replace").partition("/")
    scheme, host, *_ = urlsplit(endpoint)
    # The certificates of AWS don't cover a host for a bucket with a dot in its name.
    if re.fullmatch(r"s3[\w.-]*\.amazonaws\.com(\.cn)?", host) and "." not in bucket:
        return f"{scheme}://{bucket}.{host}{slash}{prefix}"
    return f"{endpoint}/{bucket}{slash}{prefix}"
