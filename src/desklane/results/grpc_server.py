"""A read-only gRPC server for its own user. It reads the records anew for every call.

Refusing the calls of every user but the one who started the server.
"""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import grpc
from google.protobuf import descriptor_pool, json_format, message_factory
from grpc_reflection.v1alpha import reflection, reflection_pb2

from desklane.errors import DesklaneError, NotReadyError
from desklane.records.answers import TestResults
from desklane.records.tree import Node
from desklane.report.formatting import envelope, formatted, plain_data
from desklane.results.grpc_schema import METHODS, PACKAGE, SERVICE, descriptor
from desklane.results.query import AmbiguousTestError, RunResults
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


HOST = "127.0.0.1"
# What clients take unless told otherwise: 100 levels of messages, and 4 MiB with the logs.
_MAX_TREE_DEPTH, _MAX_TREE_BYTES = 90, 2**20


@contextmanager
def serving(top: Path, port: int) -> Iterator[int]:
    """Yields the port."""
    pool = descriptor_pool.DescriptorPool()
    pool.Add(descriptor())
    pool.AddSerializedFile(reflection_pb2.DESCRIPTOR.serialized_pb)

    def get(request: Any) -> TestResults:
        answer = RunResults(top).describe(request.test_id, include_logs=request.include_logs)
        tree = answer.widget_state
        if tree and (_depth(tree) > _MAX_TREE_DEPTH or len(repr(tree)) > _MAX_TREE_BYTES):
            answer.widget_state = None
            answer.unavailable["widget_state"] = "it is too large for gRPC; see widget_state_path"
        return answer

    answers: dict[str, Callable[[Any], object]] = {
        "GetTestResults": get,
        "ListTests": lambda request: RunResults(top).list_tests(
            only_failed=request.failed, only_evicted=request.evicted
        ),
    }
    name = f"{PACKAGE}.{SERVICE}"
    handlers = {method: _handler(pool, method, answer) for method, answer in answers.items()}
    server = grpc.server(
        ThreadPoolExecutor(4),
        [grpc.method_handlers_generic_handler(name, handlers)],
        interceptors=[OwnerOnly(lambda: port)],
        # Or else two servers would share a port, and each get some of the calls.
        options=[("grpc.so_reuseport", 0)],
    )
    reflection.enable_server_reflection([name, reflection.SERVICE_NAME], server, pool)
    try:
        port = server.add_insecure_port(f"{HOST}:{port}")
    except RuntimeError:
        raise NotReadyError(
            f"can't listen on {HOST}:{port}", fix="choose another --port, or 0 for any that is free"
        ) from None
    server.start()
    try:
        yield port
    finally:
        server.stop(1).wait()


def _handler(pool: Any, method: str, answer: Callable[[Any], object]) -> Any:
    request_type, reply_type = (
        message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{PACKAGE}.{kind.__name__}"))
        for kind in METHODS[method]
    )

    def handle(request: Any, context: Any) -> Any:
        try:
            return json_format.ParseDict(plain_data(answer(request)), reply_type())
        except DesklaneError as error:
            is_vague = isinstance(error, AmbiguousTestError)
            status = grpc.StatusCode.INVALID_ARGUMENT if is_vague else grpc.StatusCode.NOT_FOUND
            return context.abort(status, formatted(envelope(error), "json"))

    return grpc.unary_unary_rpc_method_handler(
        handle, request_type.FromString, reply_type.SerializeToString
    )


def _depth(tree: Node) -> int:
    return 1 + max(map(_depth, tree.children), default=0)
