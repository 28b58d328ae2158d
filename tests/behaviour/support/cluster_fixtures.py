"""Fixtures of the tests that are about Kubernetes itself."""

from contextlib import closing

import pytest

from . import cluster
from .cli import Launcher


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """A failure shows the namespace as it was, since the cluster goes with the tests."""
    report = (yield).get_result()
    if call.when == "call" and report.failed and "namespace" in item.fixturenames:
        state = item.funcargs["namespace"]("get", "pods,resourcequotas", status=None)
        report.sections.append(("the namespace", state.out + state.err))


@pytest.fixture
def namespace(vitro):
    with closing(cluster.Namespace(vitro)) as made:
        yield made


@pytest.fixture
def pod(vitro, busybox, namespace):
    """`vitro run` in the test's own namespace, with no check of the network."""
    return Launcher(vitro, "run", [*busybox, *namespace.flags])


@pytest.fixture
def checked_pod(vitro, pod):
    """The same, with the check."""
    return Launcher(vitro, "run", [flag for flag in pod.flags if flag != "--accept-open-network"])


@pytest.fixture
def isolation():
    with cluster.network(isolated=True):
        yield


@pytest.fixture
def open_network():
    with cluster.network(isolated=False):
        yield
