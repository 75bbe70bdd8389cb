"""Screenshots that are drawn here, and a model's answers on them."""

import json

from PIL import Image, ImageDraw, ImageFont

from desklane.records.vision import JUDGED

FORM = ["Account settings", "Display name", "Send me a weekly summary", "Save changes"]


def drawn(lines=FORM, ink="#222", background="white", size=(440, 260)):
    """Draw lines of text. Each is at y = 20 + 36 * its index."""
    image = Image.new("RGB", size, background)
    for index, text in enumerate(lines):
        write(image, (20, 20 + 36 * index), text, ink, 16 if index else 24)
    return image


def write(image, place, text, ink="#222", height=16):
    ImageDraw.Draw(image).text(place, text, ink, ImageFont.truetype("DejaVuSans.ttf", height))
    return image


def put(folder, name, image=None, **sidecar):
    folder.mkdir(parents=True, exist_ok=True)
    (image or drawn()).save(folder / f"{name}.png")
    if sidecar:
        (folder / f"{name}.json").write_text(json.dumps(sidecar))
    return folder


def answer(holds=True, confidence=0.9, **more):
    """Return a model's answer with this opinion on no_error_state. The other dimensions pass."""
    passing = {"pass": True, "confidence": 0.9, "note": "fine"}
    opinion = {"pass": holds, "confidence": confidence, "note": "a 404 page", **more}
    return json.dumps(dict.fromkeys(JUDGED, passing) | {"no_error_state": opinion})


def by_model(server):
    return "--model", "openai:local", "--base-url", server.url


def report_in(folder):
    report = json.loads((folder / "vision-report.json").read_text())
    return {capture["png"]: capture for capture in report["captures"]}


def verdicts_in(folder):
    return {png: capture["verdict"] for png, capture in report_in(folder).items()}
