"""Shows index.html in Chromium, and appends what the page posts to its journal."""

import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PAGE = Path(__file__).with_name("index.html")
JOURNAL = Path(os.environ["XDG_STATE_HOME"], "journal.tsv")
# Chrome first: where a machine has both, its Chromium is often a snap, which can't see our desktop.
BROWSERS = ("google-chrome", "chromium")
FLAGS = (
    "--force-renderer-accessibility",
    "--force-color-profile=srgb",
    "--window-size=560,400",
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
        self.wfile.write(PAGE.read_bytes())

    def do_POST(self) -> None:
        with JOURNAL.open("ab") as journal:
            journal.write(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> int | str:
    browser = next(filter(None, map(shutil.which, BROWSERS)), None)
    if browser is None:
        return "no browser: sudo apt-get install chromium, or install google-chrome"
    JOURNAL.touch()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    # Chromium won't start its sandbox as root.
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    url = f"http://127.0.0.1:{server.server_port}/"
    return subprocess.call([browser, *FLAGS, *sandbox, f"--app={url}"])


if __name__ == "__main__":
    sys.exit(main())
