"""A web site on loopback that serves the pages that a test gives it, and notes every request."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

COUNTER = """<title>Counter</title><h1>Order</h1>
<button onclick="count.textContent++">Save</button><p>Saved <span id="count">0</span> times</p>"""


class Site:
    def __init__(self):
        self.pages = {}
        self.redirects = {}
        self.connections = 0
        self.requests = []
        self.delays = {}
        site = self

        class Handler(BaseHTTPRequestHandler):
            def setup(self):
                site.connections += 1
                super().setup()

            def do_GET(self):
                path = urlsplit(self.path).path
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                if path != "/favicon.ico":
                    site.requests.append(f"{self.command} {self.path} {body}".strip())
                time.sleep(site.delays.get(path, 0))
                self.send_response(302 if path in site.redirects else 200)
                self.send_header("Location", site.redirects.get(path, ""))
                self.send_header(
                    "Content-Type", "application/pdf" if path.endswith(".pdf") else "text/html; charset=utf-8"
                )
                self.end_headers()
                self.wfile.write(f"<!doctype html>{site.pages.get(path, '')}".encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self._server.server_port}"

    def add(self, html, path="/"):
        """Returns the page's address."""
        self.pages[path] = html
        return self.origin + path

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
