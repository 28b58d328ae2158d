"""Fixtures for tests that build a target. `--base host` needs none, and is by far the cheapest."""

import functools
import os
from contextlib import closing
from uuid import uuid4

import pytest

from . import PROJECT, base_images, npm, oci
from .internet import PROXY_VARIABLES
from .package_index import PackageIndex
from .targets import Builder


@pytest.fixture(scope="session")
def _package_index(build):
    with npm.installed(PROJECT / "tests/target-packages", build / "target-packages") as directory:
        made = PackageIndex(directory)
    with closing(made):
        yield made


@pytest.fixture
def index(_package_index, monkeypatch):
    """A loopback index with commander and Express. Its `flags` point npm and pip at it."""
    for name in PROXY_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    _package_index.requests.clear()
    return _package_index


@pytest.fixture
def image_name(vitro):
    """Makes names for images, which are removed afterwards."""
    names = []

    def make():
        names.append(f"localhost/vitro-test-{uuid4().hex}:latest")
        return names[-1]

    yield make
    if names:
        vitro("image", "rm", *reversed(names), status=None)


@pytest.fixture(scope="session")
def _base_tar(busybox_root, scratch):
    return functools.cache(lambda kind: base_images.write(
        kind, busybox_root, scratch / f"{kind}-{os.getpid()}.tar"))


@pytest.fixture
def base_image(vitro, image_name, _base_tar):
    """Gives the engine an image with "git", "node" or "python", and returns its name."""
    def store(kind):
        name = image_name()
        vitro("image", "import", _base_tar(kind), name)
        return name

    return store


@pytest.fixture(scope="session")
def busybox_tar(busybox_root):
    return oci.tar_of_directory(busybox_root)


@pytest.fixture
def on_busybox(vitro, image_name, busybox_tar):
    """Builds on a base with no Node, no Python and no libc."""
    base = image_name()
    vitro("image", "import", "-", base, input=busybox_tar)
    return Builder(vitro, image_name(), base)


@pytest.fixture
def on_host(vitro, image_name):
    return Builder(vitro, image_name(), "host")
