"""The processes that outlive their owner to clean up. They import nothing of desklane."""
