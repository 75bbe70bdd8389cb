"""From desklane.toml, or [tool.desklane] in pyproject.toml, to a checked plan."""
