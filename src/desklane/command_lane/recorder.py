"""The socket on which a command asks for its cells' evidence. Nothing here waits on a client."""

import contextlib
import itertools
import os
from collections.abc import Generator
from pathlib import Path

from desklane.command_lane.clips import Clips, RecorderReply, RequestError, read_call
from desklane.desktop.protocol import Desktop
from desklane.records.jsonfiles import MAX_LINE_CHARACTERS, encode
from desklane.records.recording import RECORDINGS, recording_name
from desklane.system.listener import Connection, Listener
from desklane.system.process.managed import ManagedProcess

# Each may keep an encoder busy. Any more wait until one of these has left.
_MAX_CLIENTS = 16


class Recorder:
    """Serves the command's connections. Its socket is in `scratch`, which only we can enter."""

    def __init__(self, scratch: Path, desktop: Desktop, bundle: Path) -> None:
        self._desktop, self._bundle = desktop, bundle
        self._numbers = itertools.count(1)
        self._clients: dict[Generator[None], Clips] = {}
        self._listener = Listener(scratch, "recorder")
        self.address = self._listener.address

    def serve(self, command: ManagedProcess) -> None:
        """Accept new clients, and do all of their work that needs no waiting."""
        with contextlib.suppress(BlockingIOError):
            while len(self._clients) < _MAX_CLIENTS:
                connection = self._listener.accept()
                clips = Clips(self._desktop, command, self._folder_for)
                self._clients[_serve_client(connection, clips)] = clips
        for client in list(self._clients):
            try:
                next(client)
            except StopIteration:
                self._clients.pop(client).abandon("the command hung up before it stopped the clip")

    def _folder_for(self, cell_id: str) -> Path:
        return self._bundle / RECORDINGS / recording_name(cell_id, os.getpid(), next(self._numbers))

    def close(self) -> None:
        """Stop listening, and end each clip that is still open."""
        self._listener.close()
        for client, clips in self._clients.items():
            client.close()
            clips.abandon("the command ended before it stopped the clip")


def _serve_client(connection: Connection, clips: Clips) -> Generator[None]:
    unread = b""
    with contextlib.closing(connection), contextlib.suppress(ConnectionError):
        while True:
            line, newline, rest = unread.partition(b"\n")
            if len(line) > MAX_LINE_CHARACTERS:
                fault = RequestError("bad_request", f"the line is over {MAX_LINE_CHARACTERS} bytes")
                yield from _send(connection, fault.reply)
                return
            if newline:
                unread = rest
                if line.strip():
                    yield from _send(connection, (yield from _answer(clips, line)))
                yield
            elif data := (yield from _receive(connection)):
                unread += data
            elif unread:
                unread += b"\n"
            else:
                return


def _answer(clips: Clips, line: bytes) -> Generator[None, None, RecorderReply]:
    try:
        return (yield from clips.answer(read_call(line)))
    except RequestError as error:
        return error.reply


def _receive(connection: Connection) -> Generator[None, None, bytes]:
    while True:
        with contextlib.suppress(BlockingIOError):
            return connection.recv(2**16)
        yield


def _send(connection: Connection, reply: RecorderReply) -> Generator[None]:
    unsent = encode(reply).encode() + b"\n"
    while True:
        with contextlib.suppress(BlockingIOError):
            unsent = unsent[connection.send(unsent) :]
        if not unsent:
            return
        yield
