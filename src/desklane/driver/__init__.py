"""The driver: it starts an app, finds its widgets, acts on them and checks what they show."""
