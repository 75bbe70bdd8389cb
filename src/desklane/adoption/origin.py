"""Where this copy of desklane came from, as something that pip can install again."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit, urlunsplit

_REMEDY = (
    'In the workflow and noxfile.py, put a git URL ("desklane @ git+https://HOST/PATH@COMMIT") '
    'in its place, or commit a wheel and put its path there ("./vendor/FILE.whl")'
)


class Origin(NamedTuple):
    """`caveat` says why GitHub's runner may be unable to install it."""

    requirement: str
    caveat: str = ""


def find_origin(project_root: Path, repository: Path) -> Origin:
    # pip and uv record this for whatever doesn't come from an index (PEP 610).
    if recorded := distribution("desklane").read_text("direct_url.json"):
        return origin_of(json.loads(recorded), project_root, repository)
    # A path that fails, since the bare name on an index might be anybody's package.
    unknown = "./put-the-path-of-desklane-here.whl"
    return Origin(unknown, f"pip kept no record of where desklane came from: {unknown}. {_REMEDY}")


def origin_of(record: dict[str, Any], project_root: Path, repository: Path) -> Origin:
    parts = urlsplit(record["url"])
    login, _, host = parts.netloc.rpartition("@")
    # The "git" of git@host is no secret, but over HTTP a token may stand in a user's place.
    user = f"{login.partition(':')[0]}@" if login and parts.scheme == "ssh" else ""
    url = urlunsplit((parts.scheme, user + host, parts.path, "", ""))
    if vcs := record.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if folder := record.get("subdirectory"):
        url += f"#subdirectory={folder}"
    # After a name, the pip of Debian 12 takes no git URL that lacks a host.
    requirement = url if vcs and not host else f"desklane @ {url}"
    if parts.scheme != "file":
        lacks = f"{url} may need credentials, which no file holds; give the runner access to it"
        return Origin(requirement, lacks if login or parts.query else "")
    path = Path(unquote(parts.path))
    if not vcs and path.is_relative_to(project_root) and path.is_relative_to(repository):
        relative = f"./{path.relative_to(project_root).as_posix()}"
        if re.fullmatch(r"[\w./+-]+", relative) and not folder:
            return Origin(relative, f"commit {relative} too: desklane is installed from there")
    return Origin(requirement, f"desklane came from {path}, which GitHub's runner lacks. {_REMEDY}")
