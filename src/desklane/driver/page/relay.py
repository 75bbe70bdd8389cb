"""Passes messages between an app's debugging pipe and Playwright, which wants a WebSocket.

The WebSocket is a Unix socket in a folder that only this user can enter.
"""

import asyncio
import contextlib
import socket
from typing import Self

from websockets import ConnectionClosed
from websockets.asyncio.server import Server, ServerConnection, unix_serve

from desklane.system.filesystem import scratch_folder

_MAX_MESSAGE_BYTES = 256 * 2**20


class PipeRelay:
    """A WebSocket server for one client, which runs on the event loop that started it."""

    address: str
    _server: Server

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._cleanup = contextlib.ExitStack()

    @classmethod
    async def start(cls, pipe: socket.socket) -> Self:
        relay = cls(*await asyncio.open_connection(sock=pipe, limit=_MAX_MESSAGE_BYTES))
        path = relay._cleanup.enter_context(scratch_folder()) / "pages"
        relay.address = f"ws+unix://{path}"
        relay._server = await unix_serve(
            relay._serve, str(path), max_size=None, compression=None, ping_interval=None
        )
        return relay

    async def close(self) -> None:
        with self._cleanup:
            self._writer.close()
            self._server.close()

    async def _serve(self, client: ServerConnection) -> None:
        answers = asyncio.create_task(self._pass_answers(client))
        with contextlib.suppress(ConnectionClosed):
            while True:
                self._writer.write(await client.recv(decode=False) + b"\0")
        answers.cancel()

    async def _pass_answers(self, client: ServerConnection) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionClosed, OSError):
            while True:
                await client.send((await self._reader.readuntil(b"\0"))[:-1], text=True)
        await client.close()
