"""Refusing the calls of every user but the one who started the server."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import grpc

from desklane.system.ports import is_own_client

_PEER = re.compile(r"ipv[46]:\[?(?:::ffff:)?([\d.]+)]?:(\d+)")


class OwnerOnly(grpc.ServerInterceptor):  # type: ignore[misc]
    """Lets a call through only if the server's user owns the caller's socket.

    It takes a function for the server's port, which may be chosen after the server is made.
    """

    def __init__(self, get_port: Callable[[], int]) -> None:
        self._get_port = get_port

    def intercept_service(self, continuation: Callable[[Any], Any], details: Any) -> Any:
        if not (handler := continuation(details)):
            return None
        request = "stream" if handler.request_streaming else "unary"
        response = "stream" if handler.response_streaming else "unary"
        answer = getattr(handler, f"{request}_{response}")

        def answer_owner(question: Any, context: Any) -> Any:
            peer = _PEER.fullmatch(unquote(context.peer()))
            if not (peer and is_own_client(peer[1], int(peer[2]), self._get_port())):
                context.abort(
                    grpc.StatusCode.PERMISSION_DENIED,
                    "desklane serve answers only the user who started it; call it as that user",
                )
            return answer(question, context)

        make_handler = getattr(grpc, f"{request}_{response}_rpc_method_handler")
        return make_handler(answer_owner, handler.request_deserializer, handler.response_serializer)
