"""The exit status of a process behind a wrapper, in the ways of new and of old kernels."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from support.projects import wait_for

from desklane.system.process import exit_watch
from desklane.system.process.exit_watch import ExitWatch

APP = """
import os, signal, sys, threading
signal.signal(signal.SIGUSR1, lambda *_: print("signalled", flush=True))
done = threading.Event()
threads = [threading.Thread(target=done.wait) for _ in range(int(sys.argv[1]))]
[thread.start() for thread in threads]
print(os.getpid(), flush=True)
for line in sys.stdin:
    exec(line)
"""


@pytest.fixture(params=["this kernel's way", "tracing"])
def start(request, monkeypatch):
    if request.param == "tracing":
        monkeypatch.setattr(exit_watch, "pidfd_tells_status", lambda: False)
    started = []

    def run(threads):
        command = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", APP, str(threads)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        wrapper = subprocess.Popen(command, text=True, bufsize=1, **pipes)
        pid = int(wrapper.stdout.readline())
        started.append((wrapper, watch := ExitWatch(pid)))
        return wrapper, pid, watch

    yield run
    for wrapper, watch in started:
        wrapper.communicate()
        watch.close()


@pytest.mark.parametrize("threads", [0, 2])
@pytest.mark.parametrize(
    ("ending", "status"), [("os._exit(0)", 0), ("os._exit(3)", 3), ("os.abort()", -signal.SIGABRT)]
)
def test_it_learns_the_status_that_the_wrapper_drops(start, threads, ending, status):
    wrapper, _, watch = start(threads)
    assert watch.status() is None
    print(ending, file=wrapper.stdin)
    assert wrapper.wait() == 0
    assert (watch.status(), watch.has_unknown_status()) == (status, False)


def test_the_process_still_takes_signals_and_may_end_its_threads(start):
    wrapper, pid, watch = start(1)
    print("done.set(); threads[0].join(); print(flush=True)", file=wrapper.stdin)
    wrapper.stdout.readline()
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: "stop" in psutil.Process(pid).status())
    os.kill(pid, signal.SIGCONT)
    os.kill(pid, signal.SIGUSR1)
    assert wrapper.stdout.readline() == "signalled\n"
    assert watch.status() is None
    print("os._exit(0)", file=wrapper.stdin)
    wrapper.wait()
    assert watch.status() == 0
