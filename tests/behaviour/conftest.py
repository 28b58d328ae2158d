"""Fixtures of the behaviour suite, which drives the built command as a user would.

VITRO_BUILD     the build folder (default: ./build)
VITRO_SLOW=1    wait longer and repeat less
VITRO_NO_SKIP=1 a skipped test fails
--engine NAME   the engine under test
--trim          repeat fewer tests on the slow test beds

Tests that cannot apply to the engine or to the calling user are deselected by their markers.
"""

import functools
import os
import shutil
import signal
import tempfile
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from support import cluster, images, leaks
from support.audits import Audit
from support.cli import Launcher, Sandbox, Vitro
from support.engines import Client
from support.pace import wait_for
from support.terminal import Terminal
from support.trim import is_trimmed

HAS_BED = "VITRO_ENGINE_BED" in os.environ
MARKERS_BEYOND_ENGINE = {
    "native": {"container"},
    "docker": {"native", "podman"},
    "podman": {"native"},
    "kubernetes": {"native", "container", "host_paths", "persistent", "own_network", "noexec"},
}


def pytest_addoption(parser):
    parser.addoption("--engine", default="native", choices=list(MARKERS_BEYOND_ENGINE))
    parser.addoption("--trim", action="store_true")


def pytest_configure(config):
    os.umask(0o022)
    if config.getoption("engine") != "kubernetes":
        os.environ["VITRO_KUBECTL"] = "/nonexistent/kubectl"
    elif not cluster.BED:
        raise pytest.UsageError("that engine needs tests/beds/kubernetes/cluster")
    if not HAS_BED:
        if config.getoption("engine") in ("docker", "podman"):
            raise pytest.UsageError("that engine needs tests/beds/engines/private")
        # The machine's own engines are not the tests' to use.
        os.environ.update(VITRO_DOCKER="/nonexistent/docker", VITRO_PODMAN="/nonexistent/podman")
    # A background job inherits these as ignored, and would pass that on. A handler ends at exec.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(config, items):
    other_user = "rootless" if os.geteuid() == 0 else "root"
    unfit = MARKERS_BEYOND_ENGINE[config.getoption("engine")] | {other_user}
    if config.getoption("engine") != "kubernetes":
        unfit.add("cluster")
    if not HAS_BED:
        unfit.add("bed")
    dropped = {item for item in items if any(mark.name in unfit for mark in item.iter_markers())}
    if config.getoption("trim"):
        dropped |= {item for item in items if is_trimmed(item, config.getoption("engine"))}
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    _forbid_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    _forbid_skip((yield).get_result())


def _forbid_skip(report):
    if report.skipped and os.environ.get("VITRO_NO_SKIP") == "1":
        report.outcome = "failed"
        report.longrepr = f"VITRO_NO_SKIP forbids this skip: {report.longrepr}"


@contextmanager
def _open_folder(parent):
    """A folder that other users can enter, so that only vitro's own modes keep them out."""
    folder = Path(tempfile.mkdtemp(prefix="behaviour-", dir=parent))
    folder.chmod(0o755)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _caller(build, engine, parent, notes=None):
    """A caller with a state folder of its own, who must leave nothing behind."""
    with _open_folder(parent) as folder, ExitStack() as cleanup:
        vitro = Vitro(build / "vitro", engine, home=folder / "state", cwd=folder / "work")
        vitro.home.mkdir()
        vitro.cwd.mkdir()
        if notes:
            shutil.copytree(notes, vitro.home / "engines", ignore=shutil.ignore_patterns("owner"))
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
    folder = Path(os.environ.get("VITRO_BUILD", "build")).resolve()
    assert (folder / "vitro").is_file(), f"no vitro in {folder}: build it, or set VITRO_BUILD"
    return folder


@pytest.fixture(scope="session")
def scratch():
    """On disk, since /tmp may be memory, and an overlay's upper layer should not be."""
    with _open_folder("/var/tmp") as folder:
        yield folder.resolve()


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
def _notes(request, build, engine, scratch):
    """What a caller who has run once knows of Docker or Podman. It saves each test two calls."""
    if engine not in ("docker", "podman"):
        return None
    with _caller(build, engine, scratch) as caller:
        caller("run", *request.getfixturevalue("busybox"), "true")
        return shutil.copytree(caller.home / "engines", scratch / "notes", symlinks=True)


@pytest.fixture
def vitro(request, build, engine, scratch, _notes):
    is_cold = request.node.get_closest_marker("container")
    with _caller(build, engine, scratch, None if is_cold else _notes) as caller:
        yield caller


@pytest.fixture
def work(vitro):
    """The folder that vitro is called from."""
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


@pytest.fixture(params=["run", "exec"])
def launch(request):
    """Makes a test run twice: through `vitro run` and through `vitro exec`."""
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
