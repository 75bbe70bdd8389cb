"""Validating, merging and rendering bundles. It reads files, and nothing else."""
