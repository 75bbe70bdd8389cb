"""What compilers, package managers and version managers need in order to work in a new home.

Variables lead most of them back to their files in the real home. Java needs options as well, since
it takes the home from the user database and not from HOME.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

_JAVA_OPTIONS = "JAVA_TOOL_OPTIONS"
# Java reads these after that one, so they overrule it.
_LATER_JAVA_OPTIONS = ("JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
_JAVA_NOTICE = re.compile(r"^(?:NOTE: )?Picked up \w*JAVA\w*_OPTIONS: .*\n?", re.MULTILINE)

# The folders that the paths below start from: a variable, and its default under the home.
_ROOTS = {
    "~": ("HOME", ""),
    "cache": ("XDG_CACHE_HOME", ".cache"),
    "config": ("XDG_CONFIG_HOME", ".config"),
    "data": ("XDG_DATA_HOME", ".local/share"),
    "state": ("XDG_STATE_HOME", ".local/state"),
    "local": ("LOCALAPPDATA", "AppData/Local"),
    "roaming": ("APPDATA", "AppData/Roaming"),
}
# Each variable's usual paths, on any system. The first that exists counts.
_INSTALLATIONS = {
    "CARGO_HOME": ["~/.cargo"],
    "RUSTUP_HOME": ["~/.rustup"],
    "npm_config_cache": ["local/npm-cache", "~/.npm"],
    "BUN_INSTALL": ["~/.bun"],
    "COREPACK_HOME": ["cache/node/corepack", "local/node/corepack"],
    "DENO_DIR": ["~/Library/Caches/deno", "cache/deno", "local/deno"],
    "FNM_DIR": ["data/fnm", "~/.fnm", "roaming/fnm"],
    "NODENV_ROOT": ["~/.nodenv"],
    "NVM_DIR": ["~/.nvm", "config/nvm"],
    "PNPM_HOME": ["~/Library/pnpm", "data/pnpm", "local/pnpm"],
    "VOLTA_HOME": ["~/.volta", "local/Volta"],
    "PLAYWRIGHT_BROWSERS_PATH": [
        "~/Library/Caches/ms-playwright",
        "cache/ms-playwright",
        "local/ms-playwright",
    ],
    "CCACHE_DIR": ["cache/ccache"],
    "GOPATH": ["~/go"],
    "GOCACHE": ["~/Library/Caches/go-build", "cache/go-build", "local/go-build"],
    "POETRY_CACHE_DIR": ["~/Library/Caches/pypoetry", "cache/pypoetry", "local/pypoetry/Cache"],
    "PYENV_ROOT": ["~/.pyenv"],
    "PYTHONUSERBASE": ["roaming/Python", "~/.local"],
    "UV_CACHE_DIR": ["cache/uv", "local/uv/cache"],
    "UV_PYTHON_INSTALL_DIR": ["data/uv/python", "roaming/uv/python"],
    "UV_TOOL_DIR": ["data/uv/tools", "roaming/uv/tools"],
    "WORKON_HOME": ["data/virtualenvs", "~/.virtualenvs"],
    "GRADLE_USER_HOME": ["~/.gradle"],
    "JENV_ROOT": ["~/.jenv"],
    "MAVEN_USER_HOME": ["~/.m2"],
    "SDKMAN_DIR": ["~/.sdkman"],
    "NUGET_PACKAGES": ["~/.nuget/packages"],
    "PUB_CACHE": ["~/.pub-cache", "local/Pub/Cache"],
    "RBENV_ROOT": ["~/.rbenv"],
    "ASDF_DATA_DIR": ["~/.asdf"],
    "MISE_CONFIG_DIR": ["config/mise"],
    "MISE_DATA_DIR": ["data/mise", "local/mise"],
    "MISE_STATE_DIR": ["state/mise"],
}
# These may hold a registry's token, and no program needs them to start.
_SETTINGS = {"npm_config_userconfig": ["~/.npmrc"], "GOENV": ["config/go/env"]}
# No variable leads a tool to these, so the new home gets a copy.
_ASDF_VERSIONS = ".tool-versions"
_MAVEN_SETTINGS = (".m2/settings.xml", ".m2/settings-security.xml", ".m2/toolchains.xml")
_MAVEN = re.compile(r"\bmvn[wd]?\b")


def for_app(base: Mapping[str, str], own: Mapping[str, str], command: str) -> dict[str, str]:
    """Return the environment of an app: `base`, with its new home, then toolchains, then `own`.

    `command` is the text of its command and scripts. Maven finds no artifact that came from a
    mirror without its settings, so an app that it starts has a copy of them.
    """
    files = [_ASDF_VERSIONS, *(_MAVEN_SETTINGS if _MAVEN.search(command) else ())]
    return _environment(base, own, _INSTALLATIONS, files)


def for_runner(base: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """Return the environment of a test runner or a check, which gets its tools' settings too."""
    return _environment(base, own, _INSTALLATIONS | _SETTINGS, [_ASDF_VERSIONS, *_MAVEN_SETTINGS])


def xdg_toolchain_variables() -> dict[str, str]:
    """Return the variables of toolchains that only the caller's XDG variables lead to.

    They are for a child that keeps the real home, since no child inherits the XDG variables.
    """
    roots = {
        root
        for root, (variable, _) in _ROOTS.items()
        if variable.startswith("XDG_") and os.environ.get(variable)
    }
    candidates = {
        name: [written for written in usual if written.partition("/")[0] in roots]
        for name, usual in _INSTALLATIONS.items()
    }
    return _locate(candidates, os.environ)


def without_notices(output: str) -> str:
    """Return a program's output without the lines in which Java repeats its options."""
    return _JAVA_NOTICE.sub("", output).rstrip("\n")


def _environment(
    base: Mapping[str, str],
    own: Mapping[str, str],
    candidates: dict[str, list[str]],
    files: list[str],
) -> dict[str, str]:
    for name in files:
        _copy(_real_path(f"~/{name}"), Path(base["HOME"], name))
    found = _locate(candidates, {**base, **own})
    if "GRADLE_USER_HOME" in {*base, *found, *own}:
        # A daemon that runs already would start the app as its own child, out of our sight.
        found["GRADLE_OPTS"] = f"{base.get('GRADLE_OPTS', '')} -Dorg.gradle.daemon=false".strip()
    env = {**base, **found, **own}
    return env | home_variables(env, own, _maven_repository())


def home_variables(
    env: Mapping[str, str], own: Mapping[str, str], maven_repository: Path | None
) -> dict[str, str]:
    """Return the variables that move Java's folders to the HOME and the TMPDIR of `env`.

    Any program may start Java, so all get them. `own` is the part of `env` that the config sets:
    its options overrule ours, and an empty value turns ours off.
    """
    if own.get(_JAVA_OPTIONS) == "":
        return {}
    folders = {
        "user.home": env["HOME"],
        "java.util.prefs.userRoot": env["HOME"],
        "java.io.tmpdir": env.get("TMPDIR") or env.get("TEMP"),
    }
    moves = [_java_option(name, folder) for name, folder in folders.items() if folder]
    first = [_java_option("maven.repo.local", str(maven_repository))] if maven_repository else []
    given = env.get(_JAVA_OPTIONS, "")
    # Of two values for a property, the last counts.
    options = [*first, *moves, given] if _JAVA_OPTIONS in own else [*first, given, *moves]
    variables = {_JAVA_OPTIONS: " ".join(filter(None, options))}
    for name in _LATER_JAVA_OPTIONS:
        if name not in own and any(f"-D{key}=" in env.get(name, "") for key in folders):
            variables[name] = " ".join([env[name], *moves])
    return variables


def _java_option(name: str, value: str) -> str:
    # Java splits the variable at spaces outside quotes, and knows no escapes.
    if re.search(r"""[\s'"]""", value):
        value = '"' + value.replace('"', '"\'"\'"') + '"'
    return f"-D{name}={value}"


def _locate(candidates: dict[str, list[str]], env: Mapping[str, str]) -> dict[str, str]:
    """Return the variable of each path that exists, unless `env` has it already."""
    # npm reads its variables in either case.
    taken = {name.upper() for name in env}
    return {
        name: str(path)
        for name, usual in candidates.items()
        if name.upper() not in taken and (path := _first_existing(usual))
    }


def _real_path(written: str) -> Path:
    root, _, rest = written.partition("/")
    variable, usual = _ROOTS[root]
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    return Path(os.environ.get(variable) or home / usual, rest)


def _first_existing(candidates: list[str]) -> Path | None:
    return next((path for path in map(_real_path, candidates) if os.access(path, os.F_OK)), None)


def _copy(source: Path, target: Path) -> None:
    if os.access(source, os.R_OK) and source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)


def _maven_repository() -> Path | None:
    """Return the folder of Maven's artifacts, which its settings may have moved."""
    with contextlib.suppress(OSError, ValueError, ElementTree.ParseError):
        settings = ElementTree.parse(_real_path("~/.m2/settings.xml"))
        if moved := settings.findtext("{*}localRepository", "").strip():
            moved = moved.replace("${user.home}", str(_real_path("~")))
            return Path(os.path.expandvars(moved.replace("${env.", "${")))
    return _first_existing(["~/.m2/repository"])
