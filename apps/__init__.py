"""Real work on apps that we didn't write. docs/apps.md describes the suite."""
