"""The tasks, their flags, and the `desklane` command."""
