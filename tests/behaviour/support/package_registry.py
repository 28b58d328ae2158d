"""A registry for npm, pip and apt on loopback, with packages made from short descriptions.

It needs only the standard library, so that the benchmarks can use it too.

    with PackageRegistry() as registry:
        registry.npm("a", files={"index.js": "require('b')"}, dependencies={"b": "^1"})
        registry.npm("b", scripts={"postinstall": "echo hello"})
        subprocess.run(["vitro", "audit", "npm:a"], env={**os.environ, **registry.env})

In `files`, a text that starts with #! is executable.
"""

import base64
import gzip
import hashlib
import io
import json
import re
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

WHEELS = Path("/usr/share/python-wheels")


def _mode(text):
    return 0o755 if text.startswith("#!") else 0o644


def _tar_gz(files, top, with_directories=False):
    packed = io.BytesIO()
    directories = {parent for path in files for parent in Path(path).parents}
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for directory in sorted(directories) if with_directories else ():
            member = tarfile.TarInfo(f"{top}/{directory}" if directory.name else top)
            member.type, member.mode = tarfile.DIRTYPE, 0o755
            archive.addfile(member)
        for path, text in files.items():
            member = tarfile.TarInfo(f"{top}/{path}")
            member.size, member.mode, member.mtime = len(text.encode()), _mode(text), 10 ** 9
            archive.addfile(member, io.BytesIO(text.encode()))
    return gzip.compress(packed.getvalue(), mtime=0)


def _fields(pairs):
    return "".join(f"{name}: {value}\n" for name, value in pairs if value)


def npm_tarball(manifest, files=None):
    files = {"index.js": ""} if files is None else files
    return _tar_gz({"package.json": json.dumps(manifest), **files}, "package")


def wheel(name, version, files, requires=(), commands=None):
    """`commands` maps the names of commands to "module:function"."""
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    files = {
        **files,
        f"{info}/METADATA": _fields([("Metadata-Version", "2.1"), ("Name", name),
                                     ("Version", version),
                                     *(("Requires-Dist", line) for line in requires)]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\n" + "".join(
            f"{command} = {function}\n" for command, function in (commands or {}).items())}
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return packed.getvalue()


def sdist(name, version, files, requires=(), commands=None, setup=""):
    """Its setup.py runs the code `setup` first."""
    arguments = {
        "name": name, "version": version, "install_requires": list(requires),
        "py_modules": [path[:-3] for path in files if re.fullmatch(r"\w+\.py", path)],
        "packages": [str(Path(path).parent) for path in files if path.endswith("/__init__.py")],
        "entry_points": {"console_scripts": [f"{command} = {function}" for command, function
                                             in (commands or {}).items()]}}
    script = f"{setup}\nimport setuptools\nsetuptools.setup(**{arguments!r})\n"
    return _tar_gz({"setup.py": script, **files}, f"{name}-{version}")


def deb_control(name, version, depends=""):
    return _fields([("Package", name), ("Version", version), ("Architecture", "all"),
                    ("Maintainer", "Tests <tests@example.com>"), ("Depends", depends),
                    ("Description", "A package for tests")])


def deb(name, version, files=None, depends="", **scripts):
    """The paths of `files` have no leading slash. `scripts` are shell code, such as postinst."""
    control = {"control": deb_control(name, version, depends),
               **{script: f"#!/bin/sh\n{code}\n" for script, code in scripts.items()}}
    members = {"debian-binary": b"2.0\n", "control.tar.gz": _tar_gz(control, "."),
               "data.tar.gz": _tar_gz(files or {}, ".", with_directories=True)}
    return b"!<arch>\n" + b"".join(
        f"{member:16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(data):<10}`\n".encode() + data
        + b"\n" * (len(data) % 2) for member, data in members.items())


class _Server(ThreadingHTTPServer):
    # With the default of 5, some of npm's parallel connections would wait for a retransmission.
    request_queue_size = 128


class PackageRegistry:
    """With `authorization`, it answers only requests that have that header."""

    def __init__(self, authorization=None):
        self.files = {"/debian/Packages": b""}
        self.requests = []
        self.authorization = authorization
        self._server = _Server(("127.0.0.1", 0), self._handler())
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"
        # The variables that configure vitro's caller to use it.
        self.env = {"npm_config_registry": f"{self.url}/npm/",
                    "PIP_INDEX_URL": f"{self.url}/simple/"}
        self.apt_source = f"deb [trusted=yes] {self.url}/debian ./\n"
        for name in ("setuptools", "wheel"):
            for path in WHEELS.glob(f"{name}-*.whl"):
                self._add_python_file(name, path.name, path.read_bytes())

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _handler(registry):
        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                path = unquote(self.path).replace("/./", "/")
                registry.requests.append(path)
                body = registry.files.get(path)
                if registry.authorization not in (None, self.headers["Authorization"]):
                    return self.send_error(401)
                if body is None:
                    return self.send_error(404)
                self.send_response(200)
                self.send_header("Content-Type",
                                 "text/html" if path.endswith("/") else "application/octet-stream")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        return Handler

    def npm(self, name, version="1.0.0", files=None, **manifest):
        """`manifest` has the other fields of package.json. The last version is the latest."""
        manifest = {"name": name, "version": version, **manifest}
        tarball, path = npm_tarball(manifest, files), f"/npm/{name}/-/{version}.tgz"
        digest = base64.b64encode(hashlib.sha512(tarball).digest()).decode()
        versions = json.loads(self.files.get(f"/npm/{name}", "{}")).get("versions", {})
        versions[version] = {**manifest, "dist": {"tarball": self.url + path,
                                                  "integrity": f"sha512-{digest}"}}
        self.files[path] = tarball
        self.files[f"/npm/{name}"] = json.dumps(
            {"name": name, "dist-tags": {"latest": version}, "versions": versions}).encode()
        return tarball

    def _add_python_file(self, name, file, data):
        page = f"/simple/{re.sub(r'[-_.]+', '-', name).lower()}/"
        self.files[f"/files/{file}"] = data
        self.files[page] = (self.files.get(page, b"<!DOCTYPE html>")
                            + f'<a href="/files/{file}">{file}</a>'.encode())
        return data

    def pypi(self, name, version="1.0", files=None, setup=None, **options):
        """Adds a wheel, or with `setup` an sdist. `options` are `requires` and `commands`."""
        stem = name.replace("-", "_")
        files = {f"{stem}.py": ""} if files is None else files
        if setup is None:
            return self._add_python_file(name, f"{stem}-{version}-py3-none-any.whl",
                                         wheel(name, version, files, **options))
        return self._add_python_file(name, f"{name}-{version}.tar.gz",
                                     sdist(name, version, files, setup=setup, **options))

    def deb(self, name, version="1.0", files=None, depends="", **scripts):
        data, file = deb(name, version, files, depends, **scripts), f"{name}_{version}_all.deb"
        self.files[f"/debian/{file}"] = data
        self.files["/debian/Packages"] += (deb_control(name, version, depends) + _fields([
            ("Filename", file), ("Size", len(data)),
            ("SHA256", hashlib.sha256(data).hexdigest())]) + "\n").encode()
        return data
