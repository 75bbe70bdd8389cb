"""Validation of bundles, and their merge into one run. It reads files and nothing else."""
