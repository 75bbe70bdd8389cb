"""From an app to a first green run, and from a red run back to a desk."""
