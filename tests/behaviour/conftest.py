"""Fixtures of the behaviour suite, which drives the built command as a user would.

VITRO_BUILD names the build directory (default: ./build). support/selection.py has the options.
"""

import functools
import os
import shutil
import tempfile
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from support import images, leaks
from support.audits import Audit
from support.cli import Launcher, Sandbox, Vitro
from support.engines import Client
from support.timing import wait_for
from support.terminal import Terminal

pytest_plugins = ["support.selection"]


@contextmanager
def _open_directory(parent):
    """A directory that other users can enter, so that only vitro's own modes keep them out."""
    directory = Path(tempfile.mkdtemp(prefix="behaviour-", dir=parent))
    directory.chmod(0o755)
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


@contextmanager
def _caller(build, engine, parent, cache=None):
    """A caller with a state directory of its own, who must leave nothing behind."""
    with _open_directory(parent) as directory, ExitStack() as cleanup:
        vitro = Vitro(build / "vitro", engine, home=directory / "state", cwd=directory / "work")
        vitro.home.mkdir()
        vitro.cwd.mkdir()
        if cache:
            shutil.copytree(cache, vitro.home / "engines", ignore=shutil.ignore_patterns("owner"))
        cleanup.callback(_check_for_leftovers, vitro)
        cleanup.callback(vitro.remove_sandboxes)
        cleanup.callback(_end_programs, vitro)
        yield vitro


def _end_programs(vitro):
    for running in vitro.started:
        running.close()


def _check_for_leftovers(vitro):
    try:
        assert not leaks.mounts_under(vitro.home.parent)
        wait_for(lambda: not leaks.scratch_of(vitro.home), "VITRO_HOME/run to empty")
    except AssertionError:
        vitro("prune", status=None)
        raise


@pytest.fixture(scope="session")
def engine(pytestconfig):
    return pytestconfig.getoption("engine")


@pytest.fixture(scope="session")
def build():
    directory = Path(os.environ.get("VITRO_BUILD", "build")).resolve()
    assert (directory / "vitro").is_file(), f"no vitro in {directory}: build it, or set VITRO_BUILD"
    return directory


@pytest.fixture(scope="session")
def scratch():
    """On disk, since /tmp may be memory, and an overlay's upper layer should not be."""
    with _open_directory("/var/tmp") as directory:
        yield directory.resolve()


@pytest.fixture(scope="session")
def busybox_root(build, scratch):
    return images.make_busybox(scratch / "busybox", build / "tests/guest/guest")


@pytest.fixture(scope="session")
def busybox(busybox_root):
    """The flags that choose the busybox image."""
    return images.flags_for(busybox_root)


@pytest.fixture(scope="session")
def bare(build, scratch):
    """The flags that choose an image of one file, /guest."""
    return images.flags_for(images.make_bare(scratch / "bare", build / "tests/guest/guest"))


@pytest.fixture(scope="session")
def _engine_cache(request, build, engine, scratch):
    """What vitro caches about Docker or Podman on first use. It saves each test two calls."""
    if engine not in ("docker", "podman"):
        return None
    with _caller(build, engine, scratch) as caller:
        caller("run", *request.getfixturevalue("busybox"), "true")
        return shutil.copytree(caller.home / "engines", scratch / "engine-cache", symlinks=True)


@pytest.fixture(scope="session")
def _usr_cache(build, engine, scratch):
    """What vitro caches about /usr for Docker or Podman. It saves each test a search of seconds."""
    with _caller(build, engine, scratch) as caller:
        caller("run", "true")
        return {path.name: path.read_bytes() for path in caller.home.glob("engines/*/private-*")}


@pytest.fixture
def vitro(request, build, engine, scratch, _engine_cache):
    is_cold = request.node.get_closest_marker("container")
    with _caller(build, engine, scratch, None if is_cold else _engine_cache) as caller:
        if _engine_cache and request.node.get_closest_marker("host_paths"):
            cache = caller.home / "engines" / engine
            cache.mkdir(parents=True, exist_ok=True)
            for name, content in request.getfixturevalue("_usr_cache").items():
                (cache / name).write_bytes(content)
        yield caller


@pytest.fixture
def work(vitro):
    """The directory that vitro is called from."""
    return vitro.cwd


@pytest.fixture
def run(vitro, busybox):
    """`vitro run` on the busybox image."""
    return Launcher(vitro, "run", busybox)


@pytest.fixture
def run_on_host(vitro):
    """`vitro run` on the default image."""
    return Launcher(vitro, "run")


@pytest.fixture
def audit(vitro, busybox):
    """`vitro audit` on the busybox image."""
    return Audit(vitro, busybox)


@pytest.fixture
def start(vitro, busybox):
    """`vitro start` on the busybox image."""
    return functools.partial(vitro.start, *busybox)


@pytest.fixture
def sandbox(start):
    return start()


@pytest.fixture(scope="module")
def _module_sandbox(build, engine, scratch, busybox):
    with _caller(build, engine, scratch) as caller:
        yield caller.start(*busybox)


@pytest.fixture
def shared(vitro, _module_sandbox):
    """A sandbox that a file's tests share, to save a start. Leave nothing running in it."""
    return Sandbox(replace(vitro, home=_module_sandbox.vitro.home), _module_sandbox.id)


@pytest.fixture(params=[
    pytest.param("run", marks=pytest.mark.trimmed_on(
        "sanitized", "docker", "podman", "kubernetes")),
    "exec",
])
def launch(request):
    """Makes a test run twice: through `vitro run` and through `vitro exec`.

    Where a start is expensive, --trim keeps only `exec`, which needs no sandbox of its own.
    """
    return request.getfixturevalue("run" if request.param == "run" else "shared")


@pytest.fixture
def new_marker(vitro):
    """Makes markers. None may be running once the test's sandboxes are removed."""
    markers = []

    def make():
        markers.append(leaks.Marker())
        return markers[-1]

    yield make
    with ExitStack() as cleanup:
        for marker in markers:
            cleanup.callback(marker.kill_survivors)
        _end_programs(vitro)
        vitro.remove_sandboxes()
        for marker in markers:
            marker.wait_until_gone()


@pytest.fixture
def marker(new_marker):
    return new_marker()


@pytest.fixture
def client(vitro):
    """Docker or Podman itself."""
    with closing(Client(vitro)) as made:
        yield made
        _end_programs(vitro)
        vitro.remove_sandboxes()


@pytest.fixture
def terminal():
    with closing(Terminal()) as made:
        yield made
