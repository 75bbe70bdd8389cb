"""TCP ports on loopback: finding a free one, and finding out whose one is."""

import contextlib
import errno
import ipaddress
import socket
import sys
from collections.abc import Iterator
from typing import Any

import psutil

_LOOPBACK = {"127.0.0.1": socket.AF_INET, "::1": socket.AF_INET6}
# On Windows, SO_REUSEADDR would take the port from whoever has it.
_AS_A_SERVER = getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_taken(port: int) -> bool:
    """Return whether a port is in use. It binds the port, so no other server is sent anything."""
    for host, family in _LOOPBACK.items():
        try:
            with socket.socket(family) as probe:
                # As a server does, or the last run's closed connections would count.
                probe.setsockopt(socket.SOL_SOCKET, _AS_A_SERVER, 1)
                probe.bind((host, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
    # Only Linux keeps us from an address that another's wildcard covers.
    return sys.platform != "linux" and bool(listeners(port))


def listeners(port: int) -> set[int | None]:
    """Return the pids that listen on a port of loopback, with None for one that is hidden."""
    return {
        pid
        for pid, entry in _connections()
        if entry.status == psutil.CONN_LISTEN
        and entry.laddr
        and entry.laddr.port == port
        and _covers_loopback(entry.laddr.ip)
    }


def is_own_client(host: str, port: int, server_port: int) -> bool:
    """Return whether this process's user holds the client's end of a local connection."""
    for pid, entry in _connections():
        if not (pid and entry.raddr and entry.raddr.port == server_port):
            continue
        ends = (entry.laddr.ip.removeprefix("::ffff:"), entry.raddr.ip.removeprefix("::ffff:"))
        if (*ends, entry.laddr.port) == (host, "127.0.0.1", port):
            with contextlib.suppress(psutil.Error):
                return bool(psutil.Process(pid).username() == psutil.Process().username())
    return False


def _connections() -> Iterator[tuple[int | None, Any]]:
    try:
        yield from ((entry.pid, entry) for entry in psutil.net_connections("tcp"))
    except psutil.AccessDenied:
        # macOS shows them all only to root, but shows each of our own processes'.
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                yield from ((process.pid, entry) for entry in process.net_connections("tcp"))


def _covers_loopback(written: str) -> bool:
    # Java listens on an IPv4 address in its IPv6 form.
    address = ipaddress.ip_address(written.removeprefix("::ffff:"))
    return address.is_unspecified or str(address) in _LOOPBACK


def hides_its_sockets(pid: int) -> bool:
    """Return whether we may not list a process's sockets, as with another user's."""
    with contextlib.suppress(psutil.NoSuchProcess):
        try:
            psutil.Process(pid).net_connections("tcp")
        except psutil.AccessDenied:
            return True
    return False
