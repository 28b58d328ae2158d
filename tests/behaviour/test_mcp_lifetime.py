"""Parallel calls, cancelling, bounds, and the ways in which `vitro mcp` ends."""

import signal
import socket

import pytest

from support import leaks
from support.mcp import Server, text_of
from support.timing import WAIT_LIMIT, wait_for

pytestmark = pytest.mark.trimmed_on("podman")

MOST_SANDBOXES = 16
MOST_RUNNING_CALLS = 16
MOST_OPEN_CALLS = 1024


@pytest.fixture
def server(vitro, busybox):
    return Server(vitro, *busybox, "--timeout", "10m")


def test_a_cancel_kills_the_command_and_is_not_answered(server, marker):
    for where in ({}, {"sandbox": server.create_sandbox()}):
        call = server.begin("run_command", command=f"{marker} & wait", **where)
        marker.wait_for()
        server.cancel(str(call))
        server.cancel(9999)
        assert server.run("echo meanwhile", **where) == "meanwhile\n"
        assert marker.pids()
        server.cancel(call)
        marker.wait_until_gone()
    server.finish()


@pytest.mark.any_engine
def test_removing_a_sandbox_ends_its_commands(vitro, server, marker):
    sandbox = server.create_sandbox()
    call = server.begin("run_command", command=str(marker), sandbox=sandbox)
    marker.wait_for()
    server.begin("remove_sandbox", sandbox=sandbox)
    killed, removed = server.receive(), server.receive()
    assert killed["id"] == call and "sandbox was removed" in text_of(killed["result"])
    assert not removed["result"]["isError"]
    assert not marker.pids() and not leaks.scratch_of(vitro.home)


@pytest.mark.any_engine
def test_calls_run_in_parallel_up_to_a_bound(server, marker):
    sandbox = server.create_sandbox()
    calls = [server.begin("run_command", command=f"exec {marker}", sandbox=sandbox)
             for _ in range(MOST_RUNNING_CALLS)]
    marker.wait_for(MOST_RUNNING_CALLS)
    late = server.begin("run_command", command="echo late", sandbox=sandbox)
    *waiting, excess = [server.begin("run_command", command="touch ran", sandbox=sandbox)
                        for _ in range(MOST_OPEN_CALLS - MOST_RUNNING_CALLS)]
    refusal = server.receive()
    assert refusal["id"] == excess and "too many calls" in text_of(refusal["result"])
    for call in (*waiting, calls[0]):
        server.cancel(call)
    assert server.receive()["id"] == late
    assert server.run("ls", sandbox=sandbox) == "(No output)"


@pytest.mark.any_engine
def test_live_sandboxes_are_bounded(server):
    names = [server.create_sandbox() for _ in range(MOST_SANDBOXES)]
    assert server.error("create_sandbox")["kind"] == "refused"
    server.text("remove_sandbox", sandbox=names[3])
    assert server.create_sandbox() not in names
    server.finish()


@pytest.mark.parametrize("ending", [
    signal.SIGKILL,
    pytest.param(None, marks=pytest.mark.any_engine, id="EOF"),
    pytest.param(signal.SIGTERM, marks=pytest.mark.any_engine),
])
def test_nothing_outlives_the_server(vitro, server, marker, ending):
    server.run(f"{marker} &", sandbox=server.create_sandbox())
    server.begin("run_command", command=f"exec {marker}")
    footprints = [leaks.Footprint(pid) for pid in marker.wait_for(2)]
    if ending:
        server.running.signal(ending)
        server.running.process.wait()
    status = {None: 0, signal.SIGTERM: 143, signal.SIGKILL: -9}[ending]
    assert server.running.finish(status).out == ""
    if ending != signal.SIGKILL:
        assert not marker.pids() and not leaks.scratch_of(vitro.home)
    for footprint in footprints:
        footprint.wait_until_gone()
    wait_for(lambda: not leaks.scratch_of(vitro.home), "the sandboxes' files to go")
    assert vitro.report("ls") == []
    assert vitro.report("prune")["leftovers"] == 0


@pytest.mark.any_engine
def test_a_signal_ends_a_server_whose_client_does_not_read(server):
    server.begin("run_command", command="seq 100000")
    server.running.stdout.exactly(1)
    server.running.signal(signal.SIGTERM)
    assert wait_for(server.running.process.poll, "the server to end") == 143


@pytest.mark.any_engine
def test_a_signal_ends_a_pull_that_has_stalled(vitro):
    with socket.create_server(("127.0.0.1", 0)) as registry:
        registry.settimeout(WAIT_LIMIT)
        server = Server(vitro, "--image", "127.0.0.1:%d/slow" % registry.getsockname()[1],
                        env={"no_proxy": "*", "NO_PROXY": "*"})
        server.begin("create_sandbox")
        with registry.accept()[0]:
            server.running.signal(signal.SIGTERM)
            assert server.running.finish(143).out == ""


@pytest.mark.any_engine
def test_a_sandbox_that_has_died_says_so(server, marker):
    sandbox = server.create_sandbox()
    server.run(f"{marker} >/dev/null 2>&1 &", sandbox=sandbox)
    footprint = leaks.Footprint(marker.wait_for()[0])
    leaks.kill(footprint.pids[1])
    footprint.wait_until_gone()
    assert server.error("run_command", sandbox=sandbox, command="true")["kind"] == "not_running"
    assert server.error("read_file", sandbox=sandbox, path="a")["kind"] == "not_running"
    server.text("remove_sandbox", sandbox=sandbox)


@pytest.mark.any_engine
def test_a_removal_does_not_wait_behind_the_commands_that_it_kills(server, marker):
    sandbox = server.create_sandbox()
    calls = [server.begin("run_command", command=f"exec {marker}", sandbox=sandbox)
             for _ in range(2 * MOST_RUNNING_CALLS)]
    marker.wait_for(MOST_RUNNING_CALLS)
    removal = server.begin("remove_sandbox", sandbox=sandbox)
    answers = [server.receive() for _ in range(len(calls) + 1)]
    assert [answer["id"] for answer in answers if not answer["result"]["isError"]] == [removal]
    assert not marker.pids()


@pytest.mark.any_engine
def test_the_end_of_input_ends_a_server_whose_client_does_not_read(vitro, server, marker):
    server.run(f"{marker} &", sandbox=server.create_sandbox())
    footprint = leaks.Footprint(marker.wait_for()[0])
    server.begin("run_command", command="seq 100000")
    server.running.stdout.exactly(1)
    server.send(server.request("tools/list"))
    server.running.process.stdin.close()
    assert server.running.process.wait(WAIT_LIMIT) == 0
    footprint.wait_until_gone()
    wait_for(lambda: not leaks.scratch_of(vitro.home), "the sandboxes' files to go")
