import os
import socket
import sys
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.projects import BIN, CALC, read_lines

from desklane.config.load import load_project
from desklane.errors import GaveUpError, NotReadyError
from desklane.system import ports
from desklane.system.services import Services

SERVER = """
    import os, sys
    from http.server import BaseHTTPRequestHandler, HTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/die":
                print("out of memory", flush=True)
                os._exit(9)
            self.send_response(503 if self.path == "/sick" else 200)
            self.end_headers()
            self.wfile.write(os.environ.get("GREETING", "").encode())

    server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    print("\\x1b[1mlistening\\x1b[0m on", sys.argv[1], os.environ.get("TOKEN"), flush=True)
    server.serve_forever()
"""
SERVE = f'command = ["{sys.executable}", "server.py", "{{port}}"]\n'
API = f"""
[services.api]
{SERVE}ready_url = "http://127.0.0.1:{{port}}/health"
env = {{ GREETING = "42", TOKEN = "hunter2-{{port}}" }}
exports = {{ API_URL = "http://127.0.0.1:{{port}}" }}
"""
FETCH = "import os, urllib.request\ndef fetch(path=''):\n    return urllib.request.urlopen(os.environ['API_URL'] + path).read().decode()\n"  # noqa: E501
CELLS = f"""{FETCH}
@pytest.mark.cell(app="calc")
@pytest.mark.parametrize("again", [1, 2])
def test_answer(app, again):
    app.type(fetch())
    expect(app.get_by_role("textbox").first).to_have_text("42")
"""


def with_services(new_project, services, cells=CELLS, config=CALC):
    project = new_project(config + services, cells)
    project.write("server.py", SERVER)
    project.commit()
    return project


@pytest.fixture
def services_of(project, tmp_path):
    project.write("server.py", SERVER)

    def load(table):
        project.write("desklane.toml", f"{CALC}[services.api]\n{table}")
        return closing(Services(load_project(project.root), tmp_path))

    return load


@pytest.fixture
def stranger():
    """A server that isn't the service's. It listens once it is told to."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(200)
            self.end_headers()

    def listen():
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, daemon=True).start()

    with HTTPServer(("127.0.0.1", ports.free_port()), Handler, bind_and_activate=False) as server:
        server.requests, server.listen = 0, listen
        yield server
        server.shutdown()


CHECKS = [
    'ready_port = "{port}"',
    'ready_url = "http://localhost:{port}"',
    'ready_log = "listening on {port}"',
    'ready_command = ["bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/{port}"]',
]


@pytest.mark.parametrize("check", CHECKS)
def test_a_check_waits_for_the_service_and_all_ends_with_it(services_of, monkeypatch, check):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{ports.free_port()}")
    monkeypatch.setenv("no_proxy", "")
    # A wrapper that is slow, forks and exits.
    late = f'command = ["sh", "-c", "(sleep 0.3; exec {sys.executable} server.py {{port}}) &"]\n'
    with services_of(late + check) as services:
        services.start("api")
        port = int(os.environ["DESKLANE_SERVICE_API_PORT"])
        socket.create_connection(("127.0.0.1", port)).close()
        services.require_alive()
    assert not ports.is_taken(port)
    assert "DESKLANE_SERVICE_API_PORT" not in os.environ


SLEEP = 'command = ["sh", "-c", "echo warming up; sleep 99"]\ntimeout = 0.3\n'
NEVER = {
    "exit": (
        'command = ["sh", "-c", "echo no database; exit 7"]\nready_port = "{port}"',
        "exited with status 7 before it was ready",
        "no database",
    ),
    "line and exit": (
        'command = ["sh", "-c", "echo hello"]\nready_log = "up"',
        "exited with status 0 before",
        "must stay in the foreground",
    ),
    "port": (SLEEP + CHECKS[0], "nothing listens on port", "warming up"),
    "log": (SLEEP + CHECKS[2], "hasn't printed and flushed", "raise services.api.timeout"),
    "command": (
        SLEEP + 'ready_command = ["sh", "-c", "echo not yet; exit 2"]',
        "ready_command exited with status 2: not yet",
        "warming up",
    ),
    "command hangs": (SLEEP + 'ready_command = ["sleep", "99"]', "is still running", "in 0.3 s"),
    "url": (
        SERVE + 'timeout = 3\nready_url = "http://127.0.0.1:{port}/sick"',
        "answered with status 503",
        "GET /sick",
    ),
}


@pytest.mark.parametrize(("table", "cause", "detail"), NEVER.values(), ids=NEVER)
def test_a_service_that_is_never_ready_says_why(services_of, table, cause, detail):
    with services_of(table) as services, pytest.raises(NotReadyError) as raised:
        services.start("api")
    assert cause in raised.value.cause
    assert detail in str(raised.value)


@pytest.mark.parametrize("when", ["before", "meanwhile"])
def test_no_check_passes_on_a_strangers_server(services_of, stranger, tmp_path, when):
    def listen_once_started():
        while not (tmp_path / "service-api.log").exists():
            time.sleep(0.01)
        stranger.listen()

    if when == "before":
        stranger.listen()
    else:
        threading.Thread(target=listen_once_started, daemon=True).start()
    table = (
        f'command = ["sleep", "99"]\nready_url = "http://127.0.0.1:{stranger.server_address[1]}"'
    )
    cause = "something else holds its port" if when == "before" else "another's process"
    with services_of(table) as services, pytest.raises(NotReadyError, match=cause):
        services.start("api")
    assert stranger.requests == 0


def test_a_death_is_told_with_its_last_lines(services_of):
    with services_of(SERVE + CHECKS[0]) as services:
        services.start("api")
        port = int(services.variables["DESKLANE_SERVICE_API_PORT"])
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(b"GET /die HTTP/1.0\r\n\r\n")
        services._running[0].process.wait(30)
        with pytest.raises(GaveUpError, match=r"status 9 while it was needed\n.*\n.*out of memory"):
            services.require_alive()


def test_everything_in_a_lane_sees_its_services_which_start_in_order(new_project):
    config = 'secret_env = ["TOKEN"]\n' + CALC.replace(
        '["galculator"]', '["sh", "-c", "test -n \\"$API_URL\\" && exec galculator"]'
    )
    more = """
[services.second]
command = ["sh", "-c", "echo after $API_URL; sleep 99"]
ready_log = "after http"

[lanes.job]
command = ["sh", "-c", "test -n \\"$DESKLANE_SERVICE_API_PORT\\""]
records = false
apps = []
services = ["api"]

[lanes.without]
command = ["sh", "-c", "test -z \\"$API_URL\\""]
records = false
apps = []
services = []
"""
    project = with_services(new_project, API + more, config=config)
    check = 'if os.environ["DESKLANE_LANE"] != "without":\n    assert fetch() == "42"\n'
    project.write("preflight/api.py", FETCH + check)
    project.commit()
    done = project.desklane("e2e")
    assert done.returncode == 0, done.output
    assert [result["test_status"] for result in project.results().values()] == ["pass"] * 2
    logs = {
        lane: sorted(path.name for path in project.bundle(lane).glob("service-*"))
        for lane in ("native", "job", "without")
    }
    assert logs == {
        "native": ["service-api.log", "service-second.log"],
        "job": ["service-api.log"],
        "without": [],
    }
    log = (project.bundle() / "service-api.log").read_text()
    assert (log.count("listening"), "hunter2" in log, "***" in log) == (1, False, True)
    assert project.leftovers() == []

    plain = project.run(BIN / "pytest", "lanes", f"--basetemp={project.temp / 'plain'}")
    assert "2 passed" in plain.output, plain.output
    (log,) = project.temp.glob("plain/desklane0/service-api.log")
    assert log.read_text().count('"GET / ') == 2
    assert project.leftovers() == []


def test_a_service_that_dies_under_the_cells_stops_the_lane(new_project):
    cells = CELLS.replace(
        "app.type(fetch())", "pytest.raises(OSError, fetch, '/die'); time.sleep(99)"
    )
    project = with_services(new_project, API, cells)
    done = project.desklane("e2e")
    assert done.returncode == 3, done.output
    assert 'service "api" exited with status 9' in done.output
    assert "out of memory" in (project.bundle() / "summary.md").read_text()
    assert {r["test_status"] for r in project.results().values()} == {"environment_error"}
    assert project.leftovers() == []


@pytest.mark.parametrize(
    ("task", "command", "cause"),
    [
        ("e2e", '["sh", "-c", "echo no database; exit 7"]', "no database"),
        ("preflight", '["./sever"]', "correct services.api.command"),
    ],
)
def test_a_service_that_cannot_start_is_an_environment_error(new_project, task, command, cause):
    project = new_project(f'{CALC}[services.api]\ncommand = {command}\nready_log = "up"')
    done = project.desklane(task)
    assert done.returncode == 3, done.output
    folder = project.bundle("native" if task == "e2e" else "_preflight")
    (record,) = read_lines(folder / "environment.jsonl")
    assert (record["status"], cause in record["message"]) == ("error", True)
    assert project.leftovers() == []
