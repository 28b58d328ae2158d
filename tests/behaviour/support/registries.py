"""Registries on loopback: the real one with what stands around it, and one that has faults."""

import base64
import json
import os
import re
import select
import socket
import subprocess
import time
from urllib.parse import parse_qs, urlsplit

from . import loopback, oci, trees, web
from .timing import wait_for

USER, PASSWORD, REFRESH_TOKEN = "alice", "open sesame", "refresh+me/="
PASSWORD_BCRYPT = "$2b$04$1TN/ly1mKD4q1bJQmTsww.FJR0d1rcnbG4vMTU/tcoFyoe5HV5IWC"
LOGIN = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
# Reserved, and only ever reached through a Proxy.
FAR_HOST = "registry.test"


class Handler(web.Handler):
    # Each answer ends its connection, so that one can be cut short.
    protocol_version = "HTTP/1.0"

    def handle(self):
        # As real servers do, it rejects a TLS handshake at once.
        if self.connection.recv(1, socket.MSG_PEEK) == b"\x16":
            self.connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        else:
            super().handle()


class Server(web.Server):
    def __init__(self):
        super().__init__(Handler)


class Proxy(Server):
    """Tunnels every CONNECT to one port on loopback. With no port, it refuses everything."""

    def __init__(self, port=None):
        self.port = port
        super().__init__()

    def answer(self, request, client):
        if not self.port:
            return client.reply(403)
        with loopback.connect(self.port) as far:
            client.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {client.connection: far, far: client.connection}
            while True:
                for ready in select.select(list(other), [], [])[0]:
                    if not (data := ready.recv(1 << 16)):
                        return
                    other[ready].sendall(data)


class FileServer(Server):
    def __init__(self, root):
        self.root = root
        super().__init__()

    def answer(self, request, client):
        client.reply(200, (self.root / request.path.lstrip("/")).read_bytes())


class FaultyRegistry(Server):
    """Serves one image under any name. `faults` has, by digest or tag, what to do first."""

    def __init__(self, image):
        self.content = {**image.blobs, "latest": image.manifest}
        self.faults = {}
        super().__init__()
        self.name = f"{self.host}/app"

    def asked_for(self, key):
        return [request for request in self.requests if request.path.endswith("/" + key)]

    def answer(self, request, client):
        key = request.path.rpartition("/")[2]
        data = self.content[key]
        if self.faults.get(key):
            self.faults[key].pop(0)(client, data)
        elif start := re.fullmatch(r"bytes=(\d+)-", request.headers.get("Range", "")):
            span = f"bytes {start[1]}-{len(data) - 1}/{len(data)}"
            client.reply(206, data[int(start[1]):], {"Content-Range": span})
        else:
            client.reply(200, data)


class Certificate(web.Certificate):
    def __init__(self, directory):
        super().__init__(directory, f"DNS:{FAR_HOST}", "IP:127.0.0.1")

    def sign_token(self, claims):
        def encode(data):
            return base64.urlsafe_b64encode(data).rstrip(b"=")

        chain = ["".join(self.path.read_text().splitlines()[1:-1])]
        parts = {"alg": "RS256", "typ": "JWT", "x5c": chain}, claims
        signed = b".".join(encode(json.dumps(part).encode()) for part in parts)
        signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", self.key],
                                            input=signed)
        return (signed + b"." + encode(signature)).decode()


class TokenServer(Server):
    """Lets anyone pull from public/, and the one user from anywhere."""

    def __init__(self, certificate):
        self.certificate = certificate
        super().__init__()
        self.settings = {"token": {"realm": f"{self.url}/token", "service": "test service",
                                   "issuer": "test", "rootcertbundle": str(certificate.path)}}

    def answer(self, request, client):
        fields = parse_qs(request.body.decode() or urlsplit(request.path).query)
        shown = request.headers.get("Authorization") or fields.get("refresh_token", [None])[0]
        if shown not in (None, f"Basic {LOGIN}", REFRESH_TOKEN):
            return client.reply(401, b'{"details": "incorrect username or password"}')
        name = fields["scope"][0].split(":")[1]
        actions = ["pull"] if shown or name.startswith("public/") else []
        token = self.certificate.sign_token({
            "iss": "test", "aud": fields["service"][0], "exp": int(time.time()) + 600,
            "access": [{"type": "repository", "name": name, "actions": actions}]})
        client.reply(200, json.dumps({"access_token" if request.body else "token": token}).encode())


class Registry:
    """docker-registry. Several may serve one `storage` directory."""

    def __init__(self, storage, directory, certificate=None, **settings):
        self.directory = directory
        self.storage = storage
        http = {"addr": "127.0.0.1:0"}
        if certificate:
            http["tls"] = {"certificate": str(certificate.path), "key": str(certificate.key)}
        directory.mkdir()
        (directory / "config.yml").write_text(json.dumps({
            "version": "0.1", "storage": {"filesystem": {"rootdirectory": str(storage)}},
            "http": http, **settings}))
        log = directory / "log"
        # It takes such variables for its own settings, even Podman's REGISTRY_AUTH_FILE.
        env = {name: text for name, text in os.environ.items() if not name.startswith("REGISTRY_")}
        with log.open("w") as output:
            self.process = subprocess.Popen(["docker-registry", "serve", directory / "config.yml"],
                                            stdout=output, stderr=output, env=env)
        self.port = int(wait_for(
            lambda: re.search(r"listening on 127.0.0.1:(\d+)", log.read_text()), "a registry")[1])
        self.host = f"127.0.0.1:{self.port}"

    def copy_from(self, source, name, *flags):
        subprocess.run(["skopeo", "--insecure-policy", "copy", "--quiet", "--dest-tls-verify=false",
                        *flags, source, f"docker://{self.host}/{name}"], check=True)
        return f"{self.host}/{name}"

    def push(self, name, image, *flags):
        source = trees.make(self.directory / oci.digest(image.manifest)[7:], oci.layout(it=image))
        return self.copy_from(f"oci:{source}:it", name, "--all", *flags)

    def close(self):
        self.process.kill()
        self.process.wait()
