"""The one client for language models. Nothing here runs unless the user names a model."""
