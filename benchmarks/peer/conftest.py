"""The suite that a good team writes without desklane. It runs under xvfb-run and a session bus.

Where there was a choice, it is the faster one: ffmpeg starts while the app does, a PNG shows the
app's window alone, and nothing waits for the screen to settle.
"""

# ruff: noqa: S101
import logging
import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

KEEPS_EVIDENCE = os.environ["BENCH_EVIDENCE"] == "yes"
TUNED = os.environ["BENCH_TUNED"] == "yes"
DELAYS = ("action_delay", "typing_delay", "default_delay", "search_back_off_delay")
RECORDER = """ffmpeg -nostdin -loglevel error -progress pipe:1 -stats_period 0.02
    -probesize 32 -analyzeduration 0 -f x11grab -framerate 15 -video_size 1280x800 -i {display}
    -c:v libx264 -preset ultrafast -tune zerolatency -crf 28 -threads 1 -pix_fmt yuv420p
    -movflags +frag_keyframe+empty_moov+default_base_moof -frag_duration 500000 -flush_packets 1"""


def until(read, what):
    deadline = time.monotonic() + 30
    while not (value := read()):
        assert time.monotonic() < deadline, f"no {what} in 30 s"
        time.sleep(0.005)
    return value


@contextmanager
def running(command, ended_by=signal.SIGTERM, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(ended_by)


@pytest.fixture(scope="session")
def desktop():
    command = ["openbox", "--sm-disable", "--config-file", "openbox.xml", "--startup", "echo up"]
    with running(command, stdout=subprocess.PIPE) as manager:
        from dogtail.config import config

        config.check_for_a11y = False  # It asks GNOME's settings, which this desktop lacks.
        if TUNED:
            logging.disable()
            for delay in DELAYS:
                setattr(config, delay, 0)
        from dogtail.tree import root

        assert b"up\n" in manager.stdout, "openbox ended"
        yield root


@pytest.fixture(scope="session")
def screen(desktop):
    import mss

    with mss.MSS() as screen:
        yield screen


class Calculator:
    def __init__(self, window, screen, folder):
        self._window, self._screen, self._folder = window, screen, folder
        self._clicks = 0

    def click(self, name):
        self._clicks += 1
        button = self._window.child(name, "toggle button")
        self._photograph("before")
        button.click()
        self._photograph("after")

    def expect_display(self, text):
        display = self._window.child(role_name="text")
        until(lambda: display.text.strip() == text, f"{text} on the display")

    def _photograph(self, phase):
        if self._screen:
            from PIL import Image

            x, y, width, height = self._window.extents
            shot = self._screen.grab((x, y, x + width, y + height))
            image = Image.frombuffer("RGB", shot.size, shot.raw, "raw", "BGRX")
            image.save(self._folder / f"{self._clicks}-{phase}.png", compress_level=1)


def active_window(desktop, pid):
    from gi.repository import GLib

    try:
        apps = [app for app in desktop.children if app.get_process_id() == pid]
        return next((window for app in apps for window in app.children if window.active), None)
    except GLib.Error:  # The last test's app was still listed.
        return None


@pytest.fixture
def calculator(desktop, request, tmp_path):
    folder = Path("evidence", request.node.name)
    screen = request.getfixturevalue("screen") if KEEPS_EVIDENCE else None
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, tmp_path)
        if KEEPS_EVIDENCE:
            folder.mkdir(parents=True)
            command = [*RECORDER.format(display=os.environ["DISPLAY"]).split(), folder / "clip.mp4"]
            recorder = stack.enter_context(running(command, signal.SIGINT, stdout=subprocess.PIPE))
        app = stack.enter_context(running(["galculator"], env=os.environ | {"HOME": str(tmp_path)}))
        window = until(lambda: active_window(desktop, app.pid), "window")
        if KEEPS_EVIDENCE:
            frames = (int(line[6:]) for line in recorder.stdout if line.startswith(b"frame="))
            assert any(frames), "ffmpeg recorded nothing"
        yield Calculator(window, screen, folder)
