"""Child processes that never outlive their owner, and the signals that stop a run."""
