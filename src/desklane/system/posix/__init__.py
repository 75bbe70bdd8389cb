"""Process trees, gates and sockets on Linux and macOS."""
