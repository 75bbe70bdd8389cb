"""A bucket. Its endpoint, region and credentials are found as by any AWS tool.

What a browser is told that each file is. The machine's own table of types is no guide.
"""

import hashlib
import re
from pathlib import PurePosixPath

from desklane.errors import NotReadyError, UsageError
from desklane.upload.remote import RemoteStore
from desklane.upload.store import Trouble, bucket_url, has_credentials, without_credentials

_TEXT = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".json": "application/json",
    # A browser would download application/jsonl, and not show it.
    ".jsonl": "text/plain",
    ".log": "text/plain",
    ".md": "text/markdown",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".xml": "application/xml",
}
_BINARY = {
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".mkv": "video/x-matroska",
    ".mp4": "video/mp4",
    ".png": "image/png",
    ".webm": "video/webm",
}


def content_type(name: str) -> str:
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in _TEXT:
        return f"{_TEXT[suffix]}; charset=utf-8"
    return _BINARY.get(suffix, "application/octet-stream")


_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_BAD_KEYS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken")
_BAD_REGION = ("PermanentRedirect", "AuthorizationHeaderMalformed")
_BUSY = ("RequestTimeout", "SlowDown", "BadDigest", "IncompleteBody", "OperationAborted", "429")


class S3Store(RemoteStore):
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

    def _how_to_install(self, error: ImportError) -> str:
        return "install desklane as before, with [s3] after its path"

    def connect(self) -> str:
        # The retries are ours: those of s3fs and botocore would multiply them.
        limits = {"connect_timeout": 5, "read_timeout": 20, "retries": {"total_max_attempts": 1}}
        self._open(config_kwargs=limits)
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
        self._files.pipe_file(f"{self._root}/{name}", data, ContentType=content_type(name))

    def diagnose(self, error: Exception) -> Trouble:
        said, kind = self._described(error), type(error).__name__
        # s3fs turns the server's answer into an OSError, and keeps it as the cause.
        answer = getattr(error.__cause__, "response", None) or {}
        code = answer.get("Error", {}).get("Code")
        status = answer.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        if re.search("Credential|Profile|Token|Config", kind):
            return Trouble(f"no usable AWS credentials: {said}", f"set {_KEYS}, or AWS_PROFILE")
        if code == "NoSuchBucket":
            cause = f'there is no bucket "{self._bucket}" at {self._endpoint}'
            return Trouble(cause, "create it, or correct --to or AWS_ENDPOINT_URL")
        if code in _BAD_KEYS:
            cause = f"{self._endpoint} refused the credentials ({code})"
            return Trouble(cause, f"correct {_KEYS}, and AWS_SESSION_TOKEN if it is set")
        if code in _BAD_REGION:
            return Trouble(said, "set AWS_DEFAULT_REGION to the bucket's region")
        if status == 403:
            cause = f'{self._endpoint} denied access to the bucket "{self._bucket}": {said}'
            return Trouble(cause, f"set {_KEYS} to keys with s3:ListBucket and s3:PutObject on it")
        fix = "check AWS_ENDPOINT_URL, and that the S3 server is up"
        if kind == "EndpointConnectionError":
            return Trouble(f"can't connect to {self._endpoint}", fix, may_pass=True)
        if status:
            cause = f"{self._endpoint} answered {status}: {said}"
            return Trouble(cause, fix, may_pass=status >= 500 or code in _BUSY)
        return Trouble(said, fix, may_pass=super().diagnose(error).may_pass)
