from desklane.tasks import *  # noqa: F403
