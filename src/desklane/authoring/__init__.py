"""The commands that help to write cells: `init` and `inspect`."""
