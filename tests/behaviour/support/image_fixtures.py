"""Fixtures that the tests of images share."""

from contextlib import closing

import pytest

from . import oci, registries
from .store import Store


@pytest.fixture
def store(vitro, monkeypatch, tmp_path):
    """An empty store, whose caller has no credentials, and can reach nothing but loopback."""
    with closing(registries.Proxy()) as dead_end:
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, dead_end.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        monkeypatch.setenv("REGISTRY_AUTH_FILE", str(tmp_path / "auth.json"))
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        made = Store(vitro)
        yield made
        made.clear()
        assert dead_end.requests == []


@pytest.fixture(scope="session")
def base(busybox_root):
    """The busybox image, as a layer."""
    return oci.tar_of_directory(busybox_root)
