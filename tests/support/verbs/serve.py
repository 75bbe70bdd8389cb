"""Shows page.html in Chromium. 127.0.0.1 and localhost are two sites, and so get two processes."""

import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from shutil import which

server = ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
rules = "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
flags = ["--no-proxy-server", "--disable-gpu", "--site-per-process", rules, *sys.argv[1:]]
page = f"--app=http://127.0.0.1:{server.server_port}/page.html"
sys.exit(subprocess.call([which("google-chrome") or "chromium", *flags, page], close_fds=False))
