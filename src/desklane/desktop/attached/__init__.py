"""What Windows and macOS share, where we attach to the one desktop that there is."""
