"""The keeper: a process that outlives its owner just long enough to clean up.

It starts one command and adopts all that the command leaves behind. When the owner's pipe
closes, which even SIGKILL brings about, it ends its own descendants, and nothing else, and then
removes the folders that it was given. As a script, this is the nursery: a small process that
forks its owner's keepers, since starting a Python for each would take ten times as long.
"""

import contextlib
import ctypes
import fcntl
import marshal
import os
import select
import shutil
import signal
import socket
import sys
import time

PR_SET_CHILD_SUBREAPER = 36
# A log that outgrows the first is cut to its two ends. A command past the second has run wild.
MAX_LIVE_LOG_BYTES, MAX_OUTPUT_BYTES = 8 * 2**20, 512 * 2**20
_LOG_END_BYTES = 256 * 2**10 - 100
_LOG_CHECK_SECONDS = 0.1
_MAX_FDS = 16


class Keeper:
    def __init__(self, orders_fd: int, news_fd: int) -> None:
        self.orders_fd, self.news_fd = orders_fd, news_fd
        self.child = 0
        self.is_child_alive = self.is_stopping = False
        self.bytes_left_out = self.note_size = 0
        self.wake_fd, wake_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake_writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGINT, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "is_stopping", True))
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.tell(f"keeper {os.getpid()}")

    def tell(self, news: str) -> None:
        with contextlib.suppress(OSError):
            os.write(self.news_fd, f"{news}\n".encode())

    def start(self, command: list[str], env: dict[str, str], cwd: str, fds: dict[int, int]) -> None:
        """`fds` has our own descriptor for each number that the command expects."""
        # Above all of those numbers, so that placing one can't close another.
        moved = {n: fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, max(fds) + 1) for n, fd in fds.items()}
        try:
            os.chdir(cwd)
            self.child = os.posix_spawn(
                command[0],
                command,
                env,
                file_actions=[(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in moved.items()],
                setpgroup=0,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
            )
        except OSError as error:
            self.tell(f"failed {error.errno}")
        else:
            self.is_child_alive = True
            self.tell(f"started {self.child}")
        # Whoever reads the command's pipes must see them close when the command does.
        for fd in {*moved.values(), *fds.values()} - {2}:
            os.close(fd)

    def cut_log(self, limit: int) -> None:
        """The log is our stderr. Its writers append, and so carry on at the new end."""
        size = os.fstat(2).st_size
        if size <= limit:
            return
        with contextlib.suppress(OSError):
            tail = os.pread(2, _LOG_END_BYTES, size - _LOG_END_BYTES)
            self.bytes_left_out += size - 2 * _LOG_END_BYTES - self.note_size
            if self.bytes_left_out > MAX_OUTPUT_BYTES:
                self.tell("flooded 0")
            note = f" …\n[{self.bytes_left_out} bytes are left out]\n… ".encode()
            os.ftruncate(2, _LOG_END_BYTES)
            os.write(2, note + tail)
            self.note_size = len(note)

    def reap(self) -> bool:
        """Collect the dead. Returns whether any descendant is left."""
        try:
            while (dead := os.waitpid(-1, os.WNOHANG))[0]:
                if dead[0] == self.child:
                    self.is_child_alive = False
                    self.tell(f"exited {os.waitstatus_to_exitcode(dead[1])}")
                elif os.WIFSIGNALED(dead[1]) and not self.is_stopping:
                    self.tell(f"orphan-{dead[0]} {os.waitstatus_to_exitcode(dead[1])}")
        except ChildProcessError:
            if self.child:
                self.child = 0
                self.tell("empty 0")
            return False
        return True

    def sleep(self, timeout: float | None, *fds: int) -> bool:
        """Wait for a signal or for one of fds. Returns whether one of fds is ready."""
        poller = select.poll()
        for fd in (self.wake_fd, *fds):
            poller.register(fd, select.POLLIN)
        ready = dict(poller.poll(None if timeout is None else timeout * 1000))
        if self.wake_fd in ready:
            os.read(self.wake_fd, 4096)
        return any(fd in ready for fd in fds)

    def watch(self) -> None:
        while not self.is_stopping:
            self.reap()
            self.cut_log(MAX_LIVE_LOG_BYTES)
            if self.sleep(_LOG_CHECK_SECONDS if self.child else None, self.orders_fd):
                return

    def end_descendants(self, grace: float) -> None:
        self.is_stopping = True  # The deaths that we cause are no news.
        if not self.reap():
            return
        # The command's own group first. That is usually all, and saves importing psutil.
        if self.is_child_alive:
            with contextlib.suppress(OSError):
                os.killpg(self.child, signal.SIGTERM)
            self.await_empty(0.15)
        if self.reap():
            # SIGCONT, because a stopped process can't act on SIGTERM.
            self.signal_descendants(signal.SIGTERM, signal.SIGCONT)
            self.await_empty(grace)
        # Again and again, for what was forked meanwhile; bounded, for what can't be killed.
        deadline = time.monotonic() + 5
        while self.reap() and time.monotonic() < deadline:
            self.signal_descendants(signal.SIGKILL)
            self.sleep(0.02)

    def await_empty(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        while self.reap() and (left := deadline - time.monotonic()) > 0:
            self.sleep(left)

    def signal_descendants(self, *numbers: int) -> None:
        import psutil

        for process in psutil.Process().children(recursive=True):
            for number in numbers:
                with contextlib.suppress(psutil.Error):
                    process.send_signal(number)


def remove_tree(folder: str) -> None:
    # More than once: an app may leave folders read-only, or a dying neighbour still write.
    for _ in range(20):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
        for parent, _, _ in os.walk(folder):
            with contextlib.suppress(OSError):
                os.chmod(parent, 0o700)  # noqa: PTH101
        time.sleep(0.05)


def keep(orders_fd: int, news_fd: int, log_fd: int, *other_fds: int) -> None:
    """`other_fds` are the command's stdin, and then those that it is passed."""
    os.setsid()
    for fd in (orders_fd, news_fd, *other_fds):
        os.set_inheritable(fd, False)
    os.dup2(log_fd, 2)
    os.close(log_fd)
    keeper = Keeper(orders_fd, news_fd)
    try:
        with os.fdopen(orders_fd, "rb", closefd=False) as pipe:
            orders = marshal.loads(pipe.read(int.from_bytes(pipe.read(8))))
    except EOFError:
        return
    sys.path.append(orders["psutil_folder"])
    try:
        if orders["command"]:
            fds = dict(zip([0, *orders["passed_fds"]], other_fds, strict=True)) | {1: 2, 2: 2}
            keeper.start(orders["command"], orders["env"], orders["cwd"], fds)
        keeper.watch()
    finally:
        keeper.end_descendants(orders["grace"])
        if keeper.bytes_left_out:
            keeper.cut_log(2 * _LOG_END_BYTES + keeper.note_size)
        for folder in orders["remove"]:
            remove_tree(folder)


def serve(requests: socket.socket) -> None:
    """Fork a keeper for each set of descriptors, until the owner's end closes."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while fds := socket.recv_fds(requests, 1, _MAX_FDS)[1]:
        if not os.fork():
            requests.close()
            keep(*fds)
            os._exit(0)
        for fd in fds:
            os.close(fd)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
