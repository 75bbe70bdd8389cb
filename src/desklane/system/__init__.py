"""Processes, folders, git, builds and the facts of this machine."""
