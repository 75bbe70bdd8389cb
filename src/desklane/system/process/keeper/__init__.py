"""What outlives its owner to clean up. It runs by itself, so it imports nothing of desklane."""
