"""The nox sessions. `from desklane.sessions import *` puts them in a project's noxfile.py.

They run in nox's own process: a child would outlive a nox that is killed.
"""

import logging

import nox

from desklane.cli import main as cli

__all__ = ["e2e", "lane"]


@nox.session(python=False)
def e2e(session: nox.Session) -> None:
    """Run every lane, then validate, report and upload."""
    _run_task(session, "e2e")


@nox.session(python=False, default=False)
def lane(session: nox.Session) -> None:
    """Run one lane: nox -s lane -- NAME [--cell GLOB]."""
    _run_task(session, "lane")


def _run_task(session: nox.Session, task: str) -> None:
    session.log(" ".join(["desklane", task, *session.posargs]))
    # nox turns on every library's debug log.
    root_logger = logging.getLogger()
    level = root_logger.level
    root_logger.setLevel(logging.WARNING)
    try:
        code = cli.run([task, *session.posargs])
    finally:
        root_logger.setLevel(level)
    if code > 128:
        raise SystemExit(code)  # A signal ends nox too, not only this session.
    if code:
        session.error(f"desklane exited with {code}")
