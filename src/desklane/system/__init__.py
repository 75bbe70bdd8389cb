"""Processes, folders, git and builds."""
