"""The vision gate, which judges screenshots. It is imported only where one is judged."""
