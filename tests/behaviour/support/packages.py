"""The files that a server needs to offer one thing, named hello, to each kind of client."""

import gzip
import hashlib
import io
import json
import subprocess
import zipfile

from . import oci


def for_git(directory):
    git = ["git", "-C", directory, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    directory.mkdir()
    (directory / "file").write_text("hello\n")
    for step in ("init -q", "add file", "commit -qm one", "update-server-info"):
        subprocess.run([*git, *step.split()], check=True)
    return {f"/hello.git/{path.relative_to(directory / '.git')}": path.read_bytes()
            for path in (directory / ".git").rglob("*") if path.is_file()}


def wheel(name, files):
    """Version 1.0 of a Python package."""
    records = {"METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
               "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
               "RECORD": ""}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
        for record, text in records.items():
            archive.writestr(f"{name}-1.0.dist-info/{record}", text)
    return packed.getvalue()


def for_pip():
    name = "hello-1.0-py3-none-any.whl"
    return {"/simple/hello/": f'<!DOCTYPE html><a href="/{name}">{name}</a>'.encode(),
            f"/{name}": wheel("hello", {"hello.py": "hello\n"})}


def for_npm(site):
    manifest = {"name": "hello", "version": "1.0.0"}
    tarball = gzip.compress(oci.tar_of_files({
        "package/package.json": json.dumps(manifest).encode(), "package/file": b"hello\n"}))
    dist = {"tarball": f"{site}/hello.tgz", "shasum": hashlib.sha1(tarball).hexdigest()}
    index = {"name": "hello", "dist-tags": {"latest": "1.0.0"},
             "versions": {"1.0.0": {**manifest, "dist": dist}}}
    return {"/hello": json.dumps(index).encode(), "/hello.tgz": tarball}


def for_apt():
    return {"/debian/flat/Packages": b"Package: hello\nVersion: 1.0\nArchitecture: all\n\n"}
