"""Serves the page, shows it, and appends what it posts to files in $XDG_STATE_HOME.

The arguments are `chromium` and more flags for it, or a program that takes the page's URL.
"""

import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

STATE = Path(os.environ["XDG_STATE_HOME"])
# Chrome first: where a machine has both, its Chromium is often a snap, which can't see our desktop.
BROWSERS = (
    "google-chrome",
    "chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    rf"{os.environ.get('PROGRAMFILES')}\Google\Chrome\Application\chrome.exe",
    rf"{os.environ.get('PROGRAMFILES(X86)')}\Google\Chrome\Application\chrome.exe",
)
FLAGS = (
    "--force-renderer-accessibility",
    "--force-color-profile=srgb",
    "--window-size=560,480",
    "--window-position=200,120",
    "--no-first-run",
    "--no-default-browser-check",
    "--password-store=basic",
    "--test-type",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        page = "child.html" if self.path == "/child.html" else "index.html"
        self.wfile.write(Path(__file__).with_name(page).read_bytes())

    def do_POST(self) -> None:
        with (STATE / Path(self.path).name).open("ab") as file:
            file.write(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def chromium_command(url: str, flags: list[str]) -> list[str]:
    browser = next(filter(None, map(shutil.which, BROWSERS)), None)
    if browser is None:
        sys.exit("no browser: install Chromium or Google Chrome")
    # Chromium won't start its sandbox as root.
    sandbox = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    return [browser, *FLAGS, *sandbox, *flags, f"--app={url}"]


def main(viewer: str, *flags: str) -> int:
    (STATE / "journal.tsv").touch()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/"
    command = chromium_command(url, list(flags)) if viewer == "chromium" else [viewer, url]
    # Page targeting reaches the browser through two descriptors that it inherits.
    return subprocess.call(command, close_fds=False)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
