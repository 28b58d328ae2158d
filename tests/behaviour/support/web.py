"""What the tests' HTTP servers have in common."""

import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import loopback


@dataclass
class Request:
    address: str  # the one that was reached
    line: str
    path: str
    headers: object
    body: bytes
    at: float


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def serve(self):
        request = Request(self.connection.getsockname()[0], self.requestline, self.path,
                          self.headers, self.read_body(), time.monotonic())
        self.server.requests.append(request)
        self.server.answer(request, self)

    do_GET = do_POST = do_PUT = do_CONNECT = serve

    def reply(self, status, body=b"", headers=None, cut_at=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body[:cut_at])

    def reply_from(self, files, path):
        if path in files:
            kind = "text/html" if path.endswith("/") else "text/plain"
            self.reply(200, files[path], {"Content-Type": kind})
        else:
            self.reply(404)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Keeps every request, and gives it to answer(request, client), in threads, until it is closed.

    Without a `listener` it takes a free port on loopback.
    """

    def __init__(self, handler=Handler, listener=None):
        super().__init__(None, handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener or loopback.listener()
        self.requests = []
        self.host = f"127.0.0.1:{loopback.port_of(self.socket)}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        """Clients hang up on purpose."""

    def close(self):
        self.shutdown()
        self.server_close()


class Certificate:
    """Self-signed. Each name is such as DNS:good.test or IP:127.0.0.1."""

    def __init__(self, directory, *names):
        self.path, self.key = directory / "certificate.pem", directory / "key.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2",
                        "-subj", "/CN=vitro test", "-keyout", self.key, "-out", self.path,
                        "-addext", f"subjectAltName={','.join(names)}"],
                       check=True, capture_output=True)
