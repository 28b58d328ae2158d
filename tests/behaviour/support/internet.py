"""A small internet in a network namespace of its own, which no packet or look-up can leave.

Its servers are threads of the test's process, on sockets that were made in the namespace.
"""

import os
import select
import socket
import ssl
import struct
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace

from . import leaks, trees, web
from .timing import WAIT_LIMIT

# Every one is on the namespace's own loopback interface.
PUBLIC, OTHER_PUBLIC = "203.0.113.5", "203.0.113.6"
PRIVATE, LINK_LOCAL, LOOPBACK = "10.9.9.9", "169.254.7.7", "127.0.0.1"
NAME_SERVER = "127.0.0.53"
NAMES = {
    "good.test": [PUBLIC], "www.good.test": [PUBLIC], "notgood.test": [OTHER_PUBLIC],
    "other.test": [OTHER_PUBLIC], "private.good.test": [PRIVATE], "loop.good.test": [LOOPBACK],
    "link.good.test": [LINK_LOCAL], "mixed.good.test": [PRIVATE, PUBLIC],
}
FILES = {
    "etc/resolv.conf": f"nameserver {NAME_SERVER}\n",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "etc/hosts": "127.0.0.1 localhost\n",
    # An ordinary user's namespace has one id, and so none to hand on.
    **({"etc/subuid": "", "etc/subgid": ""} if os.geteuid() else {}),
}
PROXY_VARIABLES = [case(f"{kind}_proxy") for kind in ("http", "https", "all", "no")
                   for case in (str.lower, str.upper)]
# nscd would answer from outside. Podman keeps a bridge's state in /var/lib.
SET_UP = f"""
    busybox ip link set lo up
    for address in {PUBLIC} {OTHER_PUBLIC} {PRIVATE} {LINK_LOCAL}; do
        busybox ip address add $address/32 dev lo
    done
    cd "$1/files"
    busybox mount -t tmpfs tmpfs ../changes
    for top in *; do
        mkdir ../changes/$top ../changes/$top.work
        busybox mount -t overlay overlay /$top \\
            -o "lowerdir=$1/files/$top:/$top,upperdir=../changes/$top,workdir=../changes/$top.work"
    done
    for directory in /run/nscd /var/lib; do
        if [ -d $directory ]; then busybox mount -t tmpfs tmpfs $directory; fi
    done
    exec "$2" -ISc "$3"
"""
MAKE_SOCKETS = """
import socket
link = socket.socket(fileno=0)
while kind := link.recv(1):
    with socket.socket(socket.AF_INET, kind[0]) as made:
        socket.send_fds(link, [kind], [made.fileno()])
"""


class Site(web.Server):
    """One port of every address. It serves `files`, and at / says which address was reached."""

    def __init__(self, internet, port, tls=None):
        listener = internet.socket()
        listener.bind(("", port))
        listener.listen(socket.SOMAXCONN)
        if tls:
            listener = tls.wrap_socket(listener, True, do_handshake_on_connect=False)
        self.internet = internet
        super().__init__(listener=listener)
        internet.cleanup.callback(self.close)

    def answer(self, request, client):
        path = request.path.partition("?")[0]
        if path == "/":
            client.reply(200, f"reached {request.address}\n".encode())
        elif path == "/stubborn":
            # It would serve a second request, whatever the first one said.
            client.close_connection = False
            client.connection.settimeout(0.3)
            client.reply(200, b"go on\n")
        else:
            client.reply_from(self.internet.files, path)


class Upstream(Site):
    """The caller's own proxy. It answers plain HTTP itself, and tunnels only to port 80."""

    def answer(self, request, client):
        if client.command != "CONNECT":
            return client.reply(200, b"from upstream\n")
        client.close_connection = True
        if not request.path.endswith(":80"):
            return client.reply(407)
        with self.internet.socket() as far:
            far.connect((OTHER_PUBLIC, 80))
            client.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            peers = {far: client.connection, client.connection: far}
            while far in peers:
                source = select.select(peers, [], [], WAIT_LIMIT)[0][0]
                if block := source.recv(1 << 16):
                    peers[source].sendall(block)
                else:
                    peers.pop(source).shutdown(socket.SHUT_WR)


class NameServer:
    """Knows NAMES, and keeps the names whose IPv4 address was asked for."""

    def __init__(self, internet):
        self.asked = []
        self.socket = internet.cleanup.enter_context(internet.socket(socket.SOCK_DGRAM))
        self.socket.bind((NAME_SERVER, 53))
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with suppress(OSError):
            while True:
                query, client = self.socket.recvfrom(512)
                self.socket.sendto(self.answer(query), client)

    def answer(self, query):
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1:at + 1 + size].decode())
            at += 1 + size
        name, found = ".".join(labels), []
        if query[at + 1:at + 3] == b"\0\1":
            self.asked.append(name)
            found = NAMES.get(name, [])
        flags = 0x8180 if name in NAMES else 0x8183
        records = (struct.pack(">HHHIH", 0xc00c, 1, 1, 0, 4) + socket.inet_aton(address)
                   for address in found)
        return (query[:2] + struct.pack(">5H", flags, 1, len(found), 0, 0) + query[12:at + 5]
                + b"".join(records))


class Internet:
    """Its machine has `files` in place of this one's."""

    def __init__(self, directory, files):
        trees.make(directory / "files", {**FILES, **files})
        (directory / "changes").mkdir()
        self.directory = directory
        self.files = {}
        self.lock = threading.Lock()
        self.cleanup = ExitStack()
        self.link, far = socket.socketpair()
        as_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
        with far:
            self.holder = subprocess.Popen(
                ["unshare", *as_user, "--net", "--mount", "--propagation=slave", "sh", "-ec",
                 SET_UP, "sh", directory, sys.executable, MAKE_SOCKETS], stdin=far)
        self.cleanup.callback(self.holder.wait)
        self.cleanup.callback(self.link.close)
        self.names = NameServer(self)
        self.sites = {80: Site(self, 80), 8080: Site(self, 8080), 3128: Upstream(self, 3128)}

    def socket(self, kind=socket.SOCK_STREAM):
        with self.lock:
            self.link.send(bytes([kind]))
            made = socket.recv_fds(self.link, 1, 1, socket.MSG_CMSG_CLOEXEC)[1]
        assert made, "cannot make the namespace"
        return socket.socket(fileno=made[0])

    def serve_tls(self):
        """Opens port 443 as good.test and other.test, and returns the certificate's path."""
        certificate = web.Certificate(self.directory, "DNS:good.test", "DNS:other.test")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate.path, certificate.key)
        self.sites[443] = Site(self, 443, context)
        return certificate.path

    def requests(self):
        return [request for site in self.sites.values() for request in site.requests]

    def processes(self):
        """The processes that are in the namespace."""
        def namespace(pid):
            with suppress(OSError):
                return os.readlink(f"/proc/{pid}/ns/net")

        own = namespace(self.holder.pid)
        return [pid for pid in leaks.command_lines()
                if pid != self.holder.pid and namespace(pid) == own]

    def forget(self):
        self.names.asked.clear()
        for site in self.sites.values():
            site.requests.clear()

    def admit(self, vitro):
        """The same caller, on a machine that is on this internet."""
        as_user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        return replace(vitro, wrapper=("nsenter", f"--target={self.holder.pid}", *as_user, "--net",
                                       "--mount", f"--wdns={vitro.cwd}"))

    def close(self):
        self.cleanup.close()
