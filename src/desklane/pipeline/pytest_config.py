"""pytest refuses a pyproject.toml with a byte-order mark or in UTF-16, so it gets a clean copy."""

import contextlib
import shlex
import tomllib
from pathlib import Path

from desklane.text import decode

_READ_INSTEAD = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")


def options_for_pyproject(root: Path, scratch: Path) -> list[str]:
    pyproject = root / "pyproject.toml"
    if not pyproject.is_file() or any((root / name).exists() for name in _READ_INSTEAD):
        return []
    data = pyproject.read_bytes()
    with contextlib.suppress(ValueError):
        tomllib.loads(data.decode())
        return []
    try:
        text = decode(data)
        settings = tomllib.loads(text).get("tool", {}).get("pytest", {})
    except ValueError:
        return []  # Broken in any encoding, and pytest will say where.
    (scratch / pyproject.name).write_text(text, encoding="utf-8")
    # Both are relative to the config file, which has moved.
    paths = settings.get("ini_options", settings).get("pythonpath", [])
    paths = shlex.split(paths) if isinstance(paths, str) else paths
    return [
        *("-c", str(scratch / pyproject.name), f"--confcutdir={root}"),
        *("-o", f"pythonpath={shlex.join(str(root / path) for path in paths)}"),
    ]
