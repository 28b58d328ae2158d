"""How much the secret proxy slows HTTPS."""

import base64
import os
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from . import turns
from .figures import Figure, rate
from .workspace import GIB, BenchError, Command, Workspace, output_of, program

ROUNDS = 5
REQUESTS = 1000
BLOCK_SIZE = 1 << 20
# Base64 is the worst case: any part of it could be a key.
BLOCKS = {"/random": os.urandom(BLOCK_SIZE),
          "/base64": base64.b64encode(os.urandom(BLOCK_SIZE // 4 * 3))}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        block = BLOCKS.get(self.path)
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (GIB if block else 0))
        for _ in range(GIB // BLOCK_SIZE if block else 0):
            self.wfile.write(block or b"")


@contextmanager
def _server() -> Iterator[tuple[str, Path]]:
    """Yields its host and port, and its certificate."""
    with TemporaryDirectory() as directory, HTTPServer(("127.0.0.1", 0), Handler) as server:
        certificate, key = Path(directory, "certificate.pem"), Path(directory, "key.pem")
        output_of([program("openssl"), "req", "-x509", "-newkey", "ec", "-nodes", "-pkeyopt",
                   "ec_paramgen_curve:P-256", "-subj", "/CN=benchmark", "-addext",
                   "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate])
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", certificate
        finally:
            server.shutdown()


def _seconds_each(launcher: Command, url: str, size: int) -> float:
    script = ('curl -qsSf -H "Authorization: Bearer $KEY" "$0" '
              '-w "%{stderr}%{size_download} %{time_total}\\n" 2>&1 >/dev/null')
    rows = [line.split() for line in output_of([*launcher, "sh", "-c", script, url]).splitlines()]
    if any(int(row[0]) != size for row in rows):
        raise BenchError(f"curl did not get {size} bytes")
    return median(float(row[1]) for row in rows)


def https(workspace: Workspace) -> Iterator[Figure]:
    """curl through --secret NAME@HOST, against curl with TLS on loopback"""
    program("curl")
    with _server() as (host, certificate):
        direct: Command = [
            "env", *(f"--unset={name}" for name in os.environ if name.lower().endswith("_proxy")),
            f"KEY=sk-{os.urandom(24).hex()}", f"SSL_CERT_FILE={certificate}",
            f"CURL_CA_BUNDLE={certificate}"]
        bound: Command = [*direct, workspace.vitro, "run", "--timeout=0", f"--secret=KEY@{host}"]

        def measure(path: str, size: int) -> list[float]:
            return turns.of_trials(ROUNDS,
                                   lambda: _seconds_each(bound, f"https://{host}{path}", size),
                                   lambda: _seconds_each(direct, f"https://{host}{path}", size))

        for path in BLOCKS:
            own, plain = measure(path, GIB)
            yield rate(f"1 GiB through a bound secret, {path[1:]}", GIB / own, "direct",
                       GIB / plain, at_least=0.4)
        own, plain = measure(f"/[1-{REQUESTS}]", 0)
    yield Figure("Added to a request with a bound secret", f"{(own - plain) * 1000:.2f} ms",
                 "<= 1 ms", own - plain <= 0.001, f"{plain * 1000:.2f} ms direct")
