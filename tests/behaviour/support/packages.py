"""The files that a server needs to offer one thing, named hello, to each kind of client."""

import hashlib
import io
import json
import subprocess
import tarfile
import zipfile


def for_git(folder):
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    folder.mkdir()
    (folder / "file").write_text("hello\n")
    for step in ("init -q", "add file", "commit -qm one", "update-server-info"):
        subprocess.run([*git, *step.split()], check=True)
    return {f"/hello.git/{path.relative_to(folder / '.git')}": path.read_bytes()
            for path in (folder / ".git").rglob("*") if path.is_file()}


def for_pip():
    name, wheel = "hello-1.0-py3-none-any.whl", io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("hello.py", "hello\n")
        for file, text in {"METADATA": "Metadata-Version: 2.1\nName: hello\nVersion: 1.0\n",
                           "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
                           "RECORD": ""}.items():
            archive.writestr(f"hello-1.0.dist-info/{file}", text)
    return {"/simple/hello/": f'<!DOCTYPE html><a href="/{name}">{name}</a>'.encode(),
            f"/{name}": wheel.getvalue()}


def for_npm(site):
    manifest, tarball = {"name": "hello", "version": "1.0.0"}, io.BytesIO()
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        for name, text in {"package.json": json.dumps(manifest), "file": "hello\n"}.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    dist = {"tarball": f"{site}/hello.tgz", "shasum": hashlib.sha1(tarball.getvalue()).hexdigest()}
    index = {"name": "hello", "dist-tags": {"latest": "1.0.0"},
             "versions": {"1.0.0": {**manifest, "dist": dist}}}
    return {"/hello": json.dumps(index).encode(), "/hello.tgz": tarball.getvalue()}


def for_apt():
    return {"/debian/flat/Packages": b"Package: hello\nVersion: 1.0\nArchitecture: all\n\n"}
