"""How much the filter of --allow-host slows a download."""

import os
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer

from . import turns
from .figures import Figure, rate
from .workspace import GIB, BenchError, Command, Workspace, output_of, program

ROUNDS = 7
BLOCK = bytes(1 << 20)
PROXY = ["--proxy", "http://127.0.0.1:63128", "--noproxy", ""]


class Zeros(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % GIB)
        for _ in range(GIB // len(BLOCK)):
            self.wfile.write(BLOCK)


def _bytes_a_second(curl: Command) -> float:
    size, seconds = output_of(
        [*curl, "-sSf", "-o", "/dev/null", "-w", "%{size_download} %{time_total}"]).split()
    if int(size) != GIB:
        raise BenchError(f"curl got {size} bytes, not 1 GiB")
    return GIB / float(seconds)


def download(workspace: Workspace) -> Iterator[Figure]:
    """1 GiB by curl through --allow-host, against curl on loopback"""
    program("curl")
    with HTTPServer(("127.0.0.1", 0), Zeros) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        no_proxies = [f"--unset={name}" for name in os.environ if name.lower().endswith("_proxy")]
        curl = ["curl", "-q", f"http://{host}/"]
        run: Command = ["env", *no_proxies, workspace.vitro, "run", "--allow-host", host, *curl]
        try:
            direct, relayed, plain, tunnelled = turns.of_trials(
                ROUNDS,
                lambda: _bytes_a_second(["env", *no_proxies, *curl]),
                lambda: _bytes_a_second(run),
                lambda: _bytes_a_second([*run, *PROXY]),
                lambda: _bytes_a_second([*run, *PROXY, "--proxytunnel"]))
        finally:
            server.shutdown()
    yield rate("1 GiB through the filter, no proxy", relayed, "direct", direct, at_least=0.7)
    yield rate("1 GiB through the filter, plain HTTP", plain, "direct", direct, at_least=0.5)
    yield rate("1 GiB through the filter, CONNECT", tunnelled, "direct", direct, at_least=0.5)
