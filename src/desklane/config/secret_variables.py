"""Which variables hold secrets: those that `secret_env` names, and those named like one."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from desklane.config.model import Project
from desklane.redaction import Secret, is_common, learn

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These two are matched against a name's words, in capitals and with spaces between.
_SECRET_NAME = re.compile(
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)S?\b|\bPASS\b|\bAUTH$|(?<!OLD) PWD$"
    r"|(API|ACCESS|SECRET|PRIVATE|LICEN[CS]E|SIGNING|ENCRYPTION|MASTER|AUTH) ?KEYS?\b"
)
_SETTING_NAME = re.compile(
    r"\b(PUBLIC|CACHE) ?KEY$|\b(FILE|PATH|DIR|FOLDER|NAME|TYPE|HEADER|FIELD|ENV|VAR|COMMAND|"
    r"ALGORITHM|LENGTH|TTL|TIMEOUT|EXPIRY|ENDPOINT|HOST|USER|USERNAME|BACKEND|PROVIDER|STORE)S?$"
)
_PLAIN_URL = re.compile(r"\w+://[\w.:\[\]-]+(/[A-Za-z._-]{,20}\d?)*")
_PATH = re.compile(r"(~|\.{1,2}|[A-Za-z]:)[/\\].*|[\w ./\\-]*[/\\][\w .-]*\.[a-z]{2,5}")
# What a bare KEY often is: "user.name", "sort-order" or "Ctrl+Shift+S".
_PLAIN_WORDS = re.compile(r"([A-Za-z][a-z]{,11}\d{,2}([-_.+:/ ]|$))+")


def learn_secrets(project: Project) -> None:
    """Learn the secrets in this process's environment and in the config's tables."""
    for variables in _tables_of(project):
        learn_from(variables, project)


def learn_from(variables: Mapping[str, str], project: Project) -> None:
    for name in project.secret_env:
        learn(Secret(variables.get(name, "")))
    for name, value in variables.items():
        if looks_secret(name, value):
            learn(Secret(value, is_guessed=True))


def looks_secret(name: str, value: str) -> bool:
    """Return whether a name is that of a secret, and the value distinct enough to be masked."""
    words = " ".join(_WORD.findall(name)).upper()
    is_plain_key = not _SECRET_NAME.search(words)
    if (is_plain_key and not re.search(r"\bKEYS?\b", words)) or _SETTING_NAME.search(words):
        return False
    if is_common(value) or _PLAIN_URL.fullmatch(value) or _is_path(value):
        return False
    return not (is_plain_key and _PLAIN_WORDS.fullmatch(value))


def _is_path(value: str) -> bool:
    # A key in base64 may start with a slash too, but names no folder of this machine.
    top = "".join(Path(value).parts[:2])
    return bool(_PATH.fullmatch(value)) or (value.startswith("/") and os.path.lexists(top))


def secret_env_faults(project: Project) -> Iterator[str]:
    """Yield the mistakes in `secret_env`. None shows an entry, which may itself be a secret."""
    for number, entry in enumerate(project.secret_env, start=1):
        if _is_set(entry, project):
            continue
        owners = [n for table in _tables_of(project) for n, v in table.items() if v == entry]
        if re.fullmatch(r"\$.+|%.+%|\{.+}", entry):
            fix = 'write "API_TOKEN", not "$API_TOKEN", "${API_TOKEN}" or "%API_TOKEN%"'
            yield f"takes bare names, and its entry {number} is none; {fix}"
        elif owners and not _is_safe_to_show(entry):
            yield f'takes names, but its entry {number} is a value; write "{owners[0]}"'
        elif not _NAME.fullmatch(entry):
            fix = 'put the value in a variable, and give one name an entry, as in ["A", "B"]'
            yield f"takes names of variables, and its entry {number} is none; {fix}"


def unset_warnings(project: Project) -> Iterator[str]:
    """Yield a warning for each name that is set nowhere, as in a pull request from a fork."""
    for number, entry in enumerate(project.secret_env, start=1):
        if not _is_set(entry, project):
            shown = entry if _is_safe_to_show(entry) else f"entry {number}"
            yield f"secret_env: {shown} names no variable that is set, so it masks nothing"


def _is_safe_to_show(entry: str) -> bool:
    """Return whether an entry is written as variables are, and not as keys and passwords are."""
    return bool(re.fullmatch(r"[A-Z]{,12}|[A-Z][A-Z0-9]{,11}(_[A-Z0-9]{,12})+", entry))


def _is_set(name: str, project: Project) -> bool:
    return any(name in variables for variables in _tables_of(project))


def _tables_of(project: Project) -> Iterator[Mapping[str, str]]:
    yield os.environ
    yield from (service.exports for service in project.services.values())
    for tables in (project.apps, project.services, project.lanes):
        yield from (table.env for table in tables.values())
