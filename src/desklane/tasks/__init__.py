"""The Invoke tasks. `from desklane.tasks import *` puts them in a project's tasks.py.

The pipeline is imported inside each task, so that listing them stays quick.
"""

from desklane.tasks.adopting import init, inspect, repro
from desklane.tasks.judging import report, results, serve, upload, validate
from desklane.tasks.running import build, e2e, lane, matrix, preflight, resolve
from desklane.tasks.vision import judge

__all__ = [
    "build",
    "e2e",
    "init",
    "inspect",
    "judge",
    "lane",
    "matrix",
    "preflight",
    "report",
    "repro",
    "resolve",
    "results",
    "serve",
    "upload",
    "validate",
]
