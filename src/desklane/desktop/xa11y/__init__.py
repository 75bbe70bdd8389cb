"""The accessibility tree through xa11y, in a process of its own, since its calls can hang."""
