"""Lanes that run a command in any language, and the recorder that it may call."""
