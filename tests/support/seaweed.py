"""A SeaweedFS S3 server of our own, on loopback only."""

import json
import random
import socket
import subprocess
from pathlib import Path

import botocore.config
import botocore.exceptions
import botocore.session

from support.projects import wait_for

KEY, SECRET = "uploader", "s3cr3t-of-the-uploader"
READER_KEY, READER_SECRET = "reader", "s3cr3t-of-the-reader"
_PARTS = ("s3", "master", "volume", "filer")
_PORT_FLAGS = [f"-{part}.port{kind}" for part in _PARTS for kind in ("", ".grpc")]


def _identity(name, secret, *actions):
    keys = [{"accessKey": name, "secretKey": secret}] if secret else []
    return {"name": name, "credentials": keys, "actions": actions}


def _free_ports():
    """Below the range that clients draw from, so that they are still free for a restart."""
    for port in random.sample(range(20000, 30000), 200):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        yield port


class Seaweed:
    """Anybody may read its objects, as in a public bucket.

    The S3 server is a process apart from its storage, which would take 17 s to restart.
    """

    def __init__(self, program, folder):
        self._program, self._folder = program, folder
        self._started = []
        self._ports = dict(zip(_PORT_FLAGS, _free_ports(), strict=False))
        self.url = f"http://127.0.0.1:{self._ports['-s3.port']}"
        identities = [
            _identity(KEY, SECRET, "Admin", "Read", "Write", "List"),
            _identity(READER_KEY, READER_SECRET, "Read", "List"),
            _identity("anonymous", None, "Read"),
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        config = botocore.config.Config(read_timeout=20, retries={"total_max_attempts": 1})
        self.client = botocore.session.Session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=self.url,
            aws_access_key_id=KEY,
            aws_secret_access_key=SECRET,
            config=config,
        )

    def start(self):
        ports = [f"{flag}={port}" for flag, port in self._ports.items() if "s3" not in flag]
        self.storage = self._run(
            *("server", "-filer", "-dir=.", "-ip=127.0.0.1", *ports),
            *("-master.telemetry=false", "-master.peers=none", "-filer.localSocket=filer.sock"),
            *("-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0"),
        )
        self.start_s3()

    def start_s3(self):
        ports = self._ports
        self.s3 = self._run(
            *("s3", "-config=s3.json", "-localSocket=s3.sock", "-port.iceberg=0"),
            *(f"-port={ports['-s3.port']}", f"-port.grpc={ports['-s3.port.grpc']}"),
            f"-filer=127.0.0.1:{ports['-filer.port']}.{ports['-filer.port.grpc']}",
        )
        buckets = self._wait_for_answer(self.client.list_buckets)["Buckets"]
        if not buckets:
            self._wait_for_answer(self.client.create_bucket, Bucket="runs")

    def wait_until_writable(self):
        """After its first object, a server takes no more until it is 15 s old."""
        for key in ("first", "second"):
            self._wait_for_answer(self.client.put_object, Bucket="runs", Key=key, Body=b"x")

    def kill_s3(self):
        self.s3.kill()
        self.s3.wait()

    def stop(self):
        for process in self._started:
            process.kill()
            process.wait()
        # Their place can't be chosen, and a killed server leaves them behind.
        for part in _PARTS:
            port = self._ports[f"-{part}.port.grpc"]
            Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)

    def _run(self, *arguments):
        command = [self._program, *arguments, "-ip.bind=127.0.0.1"]
        with (self._folder / "log").open("ab") as log:
            home = {"HOME": str(self._folder)}
            process = subprocess.Popen(command, cwd=self._folder, env=home, stdout=log, stderr=log)
        self._started.append(process)
        return process

    def _wait_for_answer(self, call, **arguments):
        def answer():
            ended = [process for process in (self.storage, self.s3) if process.poll() is not None]
            assert not ended, (self._folder / "log").read_text()[-2000:]
            try:
                return call(**arguments)
            except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
                return None

        return wait_for(answer)

    def names_under(self, prefix):
        listing = self.client.list_objects_v2(Bucket="runs", Prefix=f"{prefix}/")
        return {entry["Key"].removeprefix(f"{prefix}/") for entry in listing.get("Contents", [])}

    def files_under(self, prefix):
        return {
            name: self.client.get_object(Bucket="runs", Key=f"{prefix}/{name}")["Body"].read()
            for name in self.names_under(prefix)
        }
