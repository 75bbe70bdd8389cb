"""Checks, once a lane, that this machine can run cells and prove what they did."""
