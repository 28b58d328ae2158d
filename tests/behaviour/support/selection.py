"""Which tests run, and on which engine.

VITRO_NO_SKIP=1 a skipped test fails
--engine NAME   the engine under test
--trim          repeat fewer tests on the slow test beds (see trim.py)
--every-step    hold an operation before each read of shared state too, and not only each change

Tests that cannot apply to the engine or to the calling user are deselected by their markers.
"""

import os
import signal

import pytest

from . import cluster
from .trim import current_bed, is_trimmed

HAS_BED = "VITRO_ENGINE_BED" in os.environ
EXCLUDED_MARKERS = {
    "native": {"container"},
    "docker": {"native", "podman"},
    "podman": {"native"},
    "kubernetes": {"native", "container", "host_paths", "persistent", "own_network", "noexec"},
}


def pytest_addoption(parser):
    parser.addoption("--engine", default="native", choices=list(EXCLUDED_MARKERS))
    parser.addoption("--trim", action="store_true")
    parser.addoption("--every-step", action="store_true")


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
    excluded = EXCLUDED_MARKERS[config.getoption("engine")] | {other_user}
    if config.getoption("engine") != "kubernetes":
        excluded.add("cluster")
    if not HAS_BED:
        excluded.add("bed")
    if "ASAN_OPTIONS" in os.environ:
        excluded |= {"stepped", "unsanitized"}
    if "VITRO_RELEASES" not in os.environ:
        excluded.add("releases")
    dropped = {item for item in items if excluded & {mark.name for mark in item.iter_markers()}}
    if config.getoption("trim"):
        bed = current_bed(config.getoption("engine"))
        dropped |= {item for item in items if is_trimmed(item, bed)}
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
