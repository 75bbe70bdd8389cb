"""A run that is stopped while its pytest gets no time to say so."""

import signal
import subprocess

from support.projects import BIN, wait_for

# As on a machine so busy that pytest never gets to act on the signal.
DEAF_CELL = """
@pytest.mark.cell(app="calc")
def test_deaf(app):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    open(os.environ["TMPDIR"] + "/waiting", "w").close()
    signal.pause()
"""


def test_a_cell_that_our_own_stop_ends_is_no_dead_process(new_project):
    project = new_project(cells=DEAF_CELL)
    with subprocess.Popen(
        [BIN / "desklane", "lane", "native"], cwd=project.root, env=project.env
    ) as run:
        try:
            wait_for((project.temp / "waiting").exists)
        finally:
            run.terminate()
    assert run.returncode == 128 + signal.SIGTERM
    assert project.results()["calc-deaf"]["message"] == "the run was interrupted during this cell"
