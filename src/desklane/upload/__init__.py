"""Upload: a copy of a run in a folder of its own, here or in an object store."""
