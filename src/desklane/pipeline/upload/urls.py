"""The URLs that a user gives: checked, and kept from showing their credentials."""

import re
from urllib.parse import quote, unquote, urlsplit

from desklane.errors import UsageError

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
