"""The command that runs a module of this folder in a bare Python, which starts at once."""

import sys
from pathlib import Path


def command_for(module: str, *arguments: object) -> list[str]:
    # At the path's end, so that no neighbour of this folder hides a standard module.
    code = f"import sys; sys.path.append(sys.argv.pop(1)); from keeper.{module} import main; main()"
    folder = Path(__file__).parent.parent
    return [sys.executable, "-I", "-S", "-c", code, str(folder), *map(str, arguments)]
