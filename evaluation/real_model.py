"""Runs the model judge against a real server and model, to test the protocol and not the model."""

import io
import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from desklane.ai import client
from desklane.ai.request import Endpoint, Question
from desklane.cli import main as cli
from desklane.driver.waiting import attempts
from desklane.records.jsonfiles import read_record
from desklane.records.vision import VISION_REPORT, VisionReport
from desklane.system.filesystem import scratch_folder

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
SCREENS = {"missing": "404 Not Found", "orders": "Your orders"}
TIMEOUT = 600


def fetch(programs: Path) -> Path:
    folder = programs.parent / "model"
    command = [programs / "hf", "download", MODEL, "--exclude", "onnx/*", "--local-dir", folder]
    subprocess.run(command, check=True)
    # One tile for an image, and not 17.
    settings = json.loads((path := folder / "preprocessor_config.json").read_text())
    path.write_text(json.dumps(settings | {"do_image_splitting": False}))
    return folder


@contextmanager
def served(programs: Path, model: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    options = [f"--host={host}", f"--port={port}", "--device=cpu", "--dtype=float32"]
    command = [programs / "transformers", "serve", model, *options]
    with subprocess.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "1"}) as server:
        try:
            for _ in attempts(TIMEOUT * 1000):
                with socket.socket() as probe:
                    if server.poll() is not None or probe.connect_ex((host, port)) == 0:
                        break
            yield f"http://{host}:{port}/v1"
        finally:
            server.terminate()


def screen(heading: str) -> bytes:
    image, png = Image.new("RGB", (512, 320), "white"), io.BytesIO()
    ImageDraw.Draw(image).text((30, 30), heading, "black", ImageFont.load_default(48))
    image.save(png, "PNG")
    return png.getvalue()


def main(programs: Path) -> int:
    model = fetch(programs)
    # A model this small may repeat itself for as long as it is allowed to.
    client._MAX_TOKENS = 100
    with served(programs, model) as url, scratch_folder() as folder:
        shown = [screen(SCREENS["missing"])]
        question = Question("Be brief.", "What does the image say?", shown, None, 30)
        reply = Endpoint("openai", str(model), url, "none", TIMEOUT).send(question)
        print(f"asked what the image says: {reply}")
        for name, heading in SCREENS.items():
            (folder / f"{name}.png").write_bytes(screen(heading))
        (folder / "desklane.toml").write_text(
            'name = "check"\nlanes.none.command = ["true"]\nvision.judge = "model"\n'
            f'[model]\nname = "openai:{model.as_posix()}"\nbase_url = "{url}"\ntimeout = {TIMEOUT}'
        )
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        os.chdir(folder)
        code = cli.run(["judge", "."])
        report = read_record(folder / VISION_REPORT, VisionReport)
        os.chdir(programs)
    verdicts = {capture.surface: capture.verdict for capture in report.captures}
    claims = {
        "the image reached the model": "404" in reply.text,
        "the gate's own questions were answered": bool(report.usage and report.usage.output_tokens),
        "the error page wasn't green": verdicts["missing"] != "PASS" and code != 0,
    }
    for claim, holds in claims.items():
        print(f"{'met   ' if holds else 'MISSED'} {claim}")
    return 0 if all(claims.values()) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).absolute()))
