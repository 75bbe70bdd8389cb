"""Process trees, gates and pipes on Windows."""
