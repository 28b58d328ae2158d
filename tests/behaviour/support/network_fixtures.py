"""Fixtures that put vitro on the internet of support/internet.py."""

import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from . import cluster
from .cli import Launcher
from .internet import PROXY_VARIABLES, Internet


@pytest.fixture(scope="module")
def module_internet(request, scratch):
    """A test file's MACHINE_FILES, if it has any, are on the machine there."""
    directory = Path(tempfile.mkdtemp(dir=scratch))
    with closing(Internet(directory, getattr(request.module, "MACHINE_FILES", {}))) as made:
        yield made


@pytest.fixture
def internet(module_internet, monkeypatch, vitro):
    if cluster.BED:
        monkeypatch.setenv("VITRO_KUBECTL", str(cluster.kubectl_from_anywhere(vitro.cwd.parent)))
    for name in PROXY_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    module_internet.forget()
    return module_internet


@pytest.fixture
def online(vitro, internet):
    """The caller, on that internet."""
    caller = internet.admit(vitro)
    yield caller
    caller.remove_sandboxes()


@pytest.fixture
def run_online(online, busybox):
    """`vitro run` on the busybox image, on that internet."""
    return Launcher(online, "run", busybox)
