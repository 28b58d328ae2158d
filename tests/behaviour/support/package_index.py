"""An index for npm and pip on loopback."""

import hashlib
import io
import json
import tarfile
from pathlib import Path
from urllib.parse import unquote

from . import packages, web

WHEELS = Path("/usr/share/python-wheels")


def _pack(directory):
    def without_nested(member):
        return None if "node_modules" in member.name.split("/") else member

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1,
                      format=tarfile.GNU_FORMAT) as archive:
        archive.add(directory, "package", filter=without_nested)
    return packed.getvalue()


def _npm_files(installed, site):
    files, listings = {}, {}
    for path in installed.glob("**/node_modules/*/package.json"):
        manifest, tarball = json.loads(path.read_text()), _pack(path.parent)
        name, version = manifest["name"], manifest["version"]
        files[f"/{name}-{version}.tgz"] = tarball
        manifest["dist"] = {"tarball": f"{site}/{name}-{version}.tgz",
                            "shasum": hashlib.sha1(tarball).hexdigest()}
        listing = listings.setdefault(name, {"name": name, "dist-tags": {"latest": version}})
        listing.setdefault("versions", {})[version] = manifest
    return {**files, **{f"/{name}": json.dumps(made).encode() for name, made in listings.items()}}


def _pip_files():
    files = packages.for_pip()
    for name in ("setuptools", "wheel"):
        wheel = next(WHEELS.glob(f"{name}-*.whl"))
        files[f"/{wheel.name}"] = wheel.read_bytes()
        files[f"/simple/{name}/"] = f'<!DOCTYPE html><a href="/{wheel.name}">it</a>'.encode()
    return files


class PackageIndex(web.Server):
    """Has hello, setuptools and wheel for pip; and for npm, hello and all that is `installed`."""

    def __init__(self, installed):
        super().__init__()
        self.files = {**_npm_files(installed, self.url), **packages.for_npm(self.url),
                      **_pip_files()}
        self.flags = ["-e", f"npm_config_registry={self.url}",
                      "-e", f"PIP_INDEX_URL={self.url}/simple"]

    def answer(self, request, client):
        client.reply_from(self.files, unquote(request.path))
