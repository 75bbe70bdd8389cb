"""The keeper: a process that outlives its owner just long enough to clean up.

It starts one command and adopts all that the command leaves behind. When the owner's pipe
closes, which even SIGKILL brings about, it ends its own descendants, and nothing else, and then
removes the folders that it was given. It runs as a script, with few imports, to start fast.
"""

import contextlib
import ctypes
import marshal
import os
import select
import signal
import sys
import time

PR_SET_CHILD_SUBREAPER = 36


class Keeper:
    def __init__(self, orders_fd: int, news_fd: int) -> None:
        self.orders_fd, self.news_fd = orders_fd, news_fd
        self.child = 0
        self.is_child_alive = self.is_stopping = False
        self.wake_fd, wake_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake_writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGINT, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "is_stopping", True))
        for fd in (orders_fd, news_fd):
            os.set_inheritable(fd, False)
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def tell(self, news: str) -> None:
        with contextlib.suppress(OSError):
            os.write(self.news_fd, f"{news}\n".encode())

    def start(self, command: list[str], env: dict[str, str], passed_fds: list[int]) -> None:
        try:
            self.child = os.posix_spawn(
                command[0], command, env, setpgroup=0, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ)
            )
        except OSError as error:
            self.tell(f"failed {error.errno}")
        else:
            self.is_child_alive = True
            self.tell(f"started {self.child}")
        # Whoever reads the command's pipes must see them close when the command does.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for fd in (0, 1, *passed_fds):
            os.dup2(nowhere, fd)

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
            if self.sleep(None, self.orders_fd):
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
    import shutil

    # More than once: an app may leave folders read-only, or a dying neighbour still write.
    for _ in range(20):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
        for parent, _, _ in os.walk(folder):
            with contextlib.suppress(OSError):
                os.chmod(parent, 0o700)  # noqa: PTH101
        time.sleep(0.05)


def main() -> None:
    keeper = Keeper(int(sys.argv[1]), int(sys.argv[2]))
    try:
        with os.fdopen(keeper.orders_fd, "rb", closefd=False) as pipe:
            orders = marshal.load(pipe)
    except EOFError:
        return
    sys.path.append(orders["psutil_folder"])
    try:
        if orders["command"]:
            keeper.start(orders["command"], orders["env"], orders["passed_fds"])
        keeper.watch()
    finally:
        keeper.end_descendants(orders["grace"])
        for folder in orders["remove"]:
            remove_tree(folder)


if __name__ == "__main__":
    main()
