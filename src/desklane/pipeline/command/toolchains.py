"""Leading toolchains back to their folders in the user's home, from a private one."""

import os
from pathlib import Path

_ROOTS = {
    "~": ("HOME", ""),
    "cache": ("XDG_CACHE_HOME", ".cache"),
    "config": ("XDG_CONFIG_HOME", ".config"),
    "data": ("XDG_DATA_HOME", ".local/share"),
}
_DEFAULTS = {
    "CARGO_HOME": "~/.cargo",
    "RUSTUP_HOME": "~/.rustup",
    "npm_config_cache": "~/.npm",
    "npm_config_userconfig": "~/.npmrc",
    "COREPACK_HOME": "cache/node/corepack",
    "VOLTA_HOME": "~/.volta",
    "PLAYWRIGHT_BROWSERS_PATH": "cache/ms-playwright",
    "CCACHE_DIR": "cache/ccache",
    "GOPATH": "~/go",
    "GOCACHE": "cache/go-build",
    "GOENV": "config/go/env",
    "PYENV_ROOT": "~/.pyenv",
    "PYTHONUSERBASE": "~/.local",
    "UV_CACHE_DIR": "cache/uv",
    "UV_PYTHON_INSTALL_DIR": "data/uv/python",
    "NUGET_PACKAGES": "~/.nuget/packages",
    "ASDF_DATA_DIR": "~/.asdf",
}


def toolchain_variables() -> dict[str, str]:
    """For each place that exists, unless the user has set its variable."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    # npm reads its variables in either case.
    already = {name.upper() for name in os.environ}
    variables = {}
    for name, default in _DEFAULTS.items():
        root, _, rest = default.partition("/")
        variable, usual = _ROOTS[root]
        path = Path(os.environ.get(variable) or home / usual, rest)
        if name.upper() not in already and os.access(path, os.F_OK):
            variables[name] = str(path)
    return variables
