"""`desklane serve` answers only the user who started it."""

import os
import sys

import pytest
from support.projects import finished

from desklane.results.grpc_server import serving

NOBODY = 65534
# It changes its user only once its modules are loaded, which that user may not be able to read.
CLIENT = """
import os, sys, grpc
channel = grpc.insecure_channel(sys.argv[1], [("grpc.enable_http_proxy", 0)])
os.setuid(int(sys.argv[2]))
results = channel.unary_unary("/desklane.v1.Results/ListTests")
reflect = channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
for call in (results.future(b"", timeout=30), reflect(iter([]), timeout=30)):
    print(call.code().name)
"""


@pytest.fixture
def ask_as(bundle):
    with serving(bundle.save(), 0) as port:
        yield lambda user: finished(
            [sys.executable, "-c", CLIENT, f"127.0.0.1:{port}", user]
        ).stdout.split()


def test_a_socket_that_is_not_seen_to_be_the_owners_is_refused(ask_as, monkeypatch):
    """To a user other than root, another user's socket shows no process."""
    monkeypatch.setattr("desklane.system.ports._connections", lambda: iter([]))
    assert ask_as(os.getuid()) == ["PERMISSION_DENIED"] * 2


@pytest.mark.skipif(os.getuid() != 0, reason="only root can act as a second user")
def test_another_user_gets_neither_results_nor_reflection(ask_as):
    assert ask_as(NOBODY) == ["PERMISSION_DENIED"] * 2
