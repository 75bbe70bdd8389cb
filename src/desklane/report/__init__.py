"""The reports of a validated run. They are made from its files and nothing else."""
