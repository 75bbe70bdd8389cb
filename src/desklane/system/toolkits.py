"""What an app of each toolkit needs in order to start, and to show its tree, on our desktop."""

from desklane.config.model import AppConfig, DesktopConfig


def arguments_for(app: AppConfig, look: DesktopConfig) -> list[str]:
    """All of the app's command but its program."""
    return app.command[1:]


def variables_for(app: AppConfig, look: DesktopConfig) -> dict[str, str]:
    return app.env
