"""A server on loopback in the place of Toxiproxy's releases."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        name = self.path.rpartition("/")[2]
        if name not in self.server.files:
            return self.send_error(404)
        content = self.server.files[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return self.wfile.write(content[: len(content) // 2] if name == self.server.cut_short else content)

    def log_message(self, *_):
        pass


@contextmanager
def mirror(monkeypatch, cache):
    """Has paylab ask it, and nothing else. It serves its `files`, by name, and lists what it was `asked`."""
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.asked, server.cut_short = {}, [], None
        monkeypatch.setenv("PAYLAB_TOXIPROXY_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
