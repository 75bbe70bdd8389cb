"""A lane's command that calls the recorder in every wrong way, and notes the replies."""

import json
import os
import socket
import subprocess
from pathlib import Path

SCHEMA = {"schema": "desklane-recorder/v1"}
replies = {}


class Client:
    def __init__(self):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(os.environ["DESKLANE_RECORDER"])
        self.lines = self.socket.makefile("rb")

    def send(self, data):
        self.socket.sendall(data)
        return json.loads(self.lines.readline())

    def __call__(self, call, **fields):
        return self.send(json.dumps({**SCHEMA, "call": call, **fields}).encode() + b"\n")

    def close(self):
        self.lines.close()
        self.socket.close()


def record(cell_id, observed, evidence):
    case = {
        "cell_id": cell_id,
        "platform": os.environ["DESKLANE_PLATFORM"],
        "display_server": os.environ["DESKLANE_DISPLAY_SERVER"],
        **{"harness": "calc", "toolkit": "gtk3", "action": "look", "targeting": "ax"},
        **{"delivery": "foreground", "scope": "window", "driver_route": "composite"},
        **{"expected_behavior": {"kind": "deliver"}, "oracles": ["ax_state"]},
    }
    passed = observed == "delivered"
    result = {"test_status": "pass" if passed else "fail", "observed_behavior": observed}
    result |= {"passed_oracles": ["ax_state"] * passed, "evidence": evidence}
    for name, line in (("case", case), ("result", case | result)):
        with Path(os.environ[f"DESKLANE_{name.upper()}S"]).open("a") as file:
            print(json.dumps({"schema": f"cua-e2e-{name}/v2", **line}), file=file)


def main():
    silent, client = Client(), Client()
    silent.socket.sendall(b'{"half a line')
    replies["mode"] = oct(Path(os.environ["DESKLANE_RECORDER"]).parent.stat().st_mode)[-3:]
    replies["garbage"] = client.send(b"\xff{[\n")
    replies["list"] = client.send(b"[]\n")
    replies["version"] = client.send(b'{"schema": "desklane-recorder/v2", "call": "stop"}\n')
    replies["typo"] = client("strat")
    replies["long"] = Client().send(b"x" * (2**20 + 1))
    replies["windows"] = client.send(
        json.dumps({**SCHEMA, "call": "stop"}).encode("utf-8-sig") + b"\r\n"
    )
    replies["early turn"] = client("begin_turn", tool="press")
    replies["path"] = client("start", cell_id="../up")
    replies["foreign"] = client("start", cell_id="x", pid=os.getppid())

    with subprocess.Popen(["sleep", "99"]) as sleeper:
        replies["no window"] = client("start", cell_id="blind", pid=sleeper.pid, timeout_ms=100)
        sleeper.kill()
    record("blind", "error", replies["no window"]["evidence"])

    app = subprocess.Popen(["sh", "-c", "galculator; true"], start_new_session=True)
    leaver = Client()
    leaver("start", cell_id="left", scope="desktop")
    leaver("begin_turn", tool="press")
    replies["start"] = client("start", cell_id="good", pid=app.pid)
    leaver.close()
    record("left", "error", {})

    replies["twice"] = client("start", cell_id="again", pid=app.pid)
    replies["early end"] = client("end_turn")
    replies["no point"] = client("begin_turn", tool="click")
    replies["far point"] = client("begin_turn", tool="click", click_point={"x": 1, "y": 1})
    client("begin_turn", tool="click", click_point={"x": 640, "y": 400}, arguments={"to": "é"})
    replies["nested"] = client("begin_turn", tool="press")
    replies["early stop"] = client("stop")
    client("end_turn")
    client("begin_turn", tool="quit")
    os.killpg(app.pid, 15)
    app.wait()
    client("end_turn")
    record("good", "delivered", client("stop")["evidence"])
    Path(os.environ["DESKLANE_BUNDLE"], "replies.json").write_text(json.dumps(replies))


if __name__ == "__main__":
    main()
