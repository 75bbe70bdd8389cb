"""The runner of a lane whose cells are pytest tests."""
