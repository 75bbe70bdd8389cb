"""The gRPC server. It only reads, answers only its own user, and reads anew for every call."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from grpc_reflection.v1alpha import reflection, reflection_pb2

from desklane.errors import DesklaneError, NotReadyError
from desklane.records.answers import TestResults
from desklane.records.tree import Node
from desklane.report.formatting import envelope, formatted, plain_data
from desklane.results.query import AmbiguousTestError, RunResults
from desklane.system.ports import is_own_client

HOST, SERVICE = "127.0.0.1", "desklane.v1.Results"
# docs/schemas/results.proto, as `nox -s schemas` compiles it.
SCHEMA = Path(__file__).with_name("results.binpb")
_PEER = re.compile(r"ipv[46]:\[?(?:::ffff:)?([\d.]+)]?:(\d+)")
# Clients accept by default 100 levels of messages, and 4 MiB with the logs.
_MAX_TREE_DEPTH, _MAX_TREE_BYTES = 90, 2**20


@contextmanager
def serving(top: Path, port: int) -> Iterator[int]:
    """Serve the run in `top` while the block lasts, and yield the port that is listened on."""
    pool = load_schema()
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
    methods = pool.FindServiceByName(SERVICE).methods
    handlers = {method.name: _handler(method, answers[method.name]) for method in methods}
    server = grpc.server(
        ThreadPoolExecutor(4),
        [grpc.method_handlers_generic_handler(SERVICE, handlers)],
        interceptors=[OwnerOnly(lambda: port)],
        # Or else two servers would share a port, and each get some of the calls.
        options=[("grpc.so_reuseport", 0)],
    )
    reflection.enable_server_reflection([SERVICE, reflection.SERVICE_NAME], server, pool)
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


def load_schema() -> Any:
    """Return a descriptor pool that holds the service and its messages."""
    (file,) = descriptor_pb2.FileDescriptorSet.FromString(SCHEMA.read_bytes()).file
    # Clients that show JSON get the names of `desklane results`, and not protoc's camel case.
    for field in (field for message in file.message_type for field in message.field):
        field.json_name = field.name
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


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


def _handler(method: Any, answer: Callable[[Any], object]) -> Any:
    request_type = message_factory.GetMessageClass(method.input_type)
    reply_type = message_factory.GetMessageClass(method.output_type)

    def handle(request: Any, context: Any) -> Any:
        try:
            return json_format.ParseDict(plain_data(answer(request)), reply_type())
        except DesklaneError as error:
            is_ambiguous = isinstance(error, AmbiguousTestError)
            code = grpc.StatusCode.INVALID_ARGUMENT if is_ambiguous else grpc.StatusCode.NOT_FOUND
            return context.abort(code, formatted(envelope(error), "json"))

    return grpc.unary_unary_rpc_method_handler(
        handle, request_type.FromString, reply_type.SerializeToString
    )


def _depth(tree: Node) -> int:
    return 1 + max(map(_depth, tree.children), default=0)
