"""The routes by which input reaches an app, such as the real pointer or an accessibility action."""
