"""--network outbound."""

import socket

import pytest

from support import leaks
from support.internet import LINK_LOCAL, LOOPBACK, PRIVATE, PUBLIC
from support.timing import WAIT_LIMIT, wait_for

pytest_plugins = ["support.network_fixtures"]

OUTBOUND = "--network=outbound"
GROUP = "239.1.1.1"
# slirp4netns's names for the host's loopback and for its name server.
GATEWAY, FORWARDER = "10.0.2.2", "10.0.2.3"


@pytest.mark.native
@pytest.mark.limits
def test_public_host_is_reached_by_name(run_online):
    result = run_online.result("wget -qO- http://good.test:8080/", OUTBOUND)
    assert result["stdout"] == f"reached {PUBLIC}\n", result
    assert result["network"] == {"mode": "outbound", "enforced_by": "namespace",
                                 "reaches_private": False}


@pytest.mark.native
@pytest.mark.limits
def test_private_addresses_stay_out_of_reach(run_online, internet):
    result = run_online.result(f"""
        ip route del 10.0.0.0/8; ip route add {PRIVATE} via {GATEWAY}
        for host in {LOOPBACK} 0.0.0.0 {GATEWAY} {FORWARDER} {PRIVATE} {LINK_LOCAL} {PUBLIC}; do
            timeout 10 wget -qO- http://$host/
        done""", OUTBOUND)
    assert result["stdout"] == f"reached {PUBLIC}\n", result
    assert [request.address for request in internet.requests()] == [PUBLIC]


@pytest.mark.native
@pytest.mark.tools
def test_binding_to_the_interface_bypasses_nothing(online, internet):
    done = online("run", OUTBOUND, "curl", "-s", "--interface", "tap0", "--connect-timeout", "1",
                  f"http://{PRIVATE}/", f"http://{PUBLIC}/")
    assert done.out == f"reached {PUBLIC}\n" and len(internet.requests()) == 1


@pytest.mark.native
@pytest.mark.tools
def test_naming_the_interface_gets_no_datagram_to_a_group_or_the_hosts_loopback(online, internet):
    online.tool(*online.wrapper, "busybox", "ip", "route", "add", GROUP, "dev", "lo")
    with internet.socket(socket.SOCK_DGRAM) as listener:
        listener.bind(("", 5000))
        listener.settimeout(WAIT_LIMIT)
        listener.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP,
                            socket.inet_aton(GROUP) + socket.inet_aton(LOOPBACK))
        sender = online.start(OUTBOUND)
        sender(["python3", "-c", f"""if True:
            import socket
            out = socket.socket(type=socket.SOCK_DGRAM)
            out.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"tap0")
            out.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 9)
            for host in "{GROUP}", "{LOOPBACK}", "{PUBLIC}":
                out.sendto(host.encode(), (host, 5000))"""])
        assert listener.recv(99).decode() == PUBLIC


@pytest.mark.native
def test_network_is_back_after_a_restart(online, busybox):
    sandbox = online.start(*busybox, OUTBOUND)
    online("restart", sandbox.id)
    assert sandbox.output(f"wget -qO- http://{PRIVATE}/ || wget -qO- http://good.test/") == (
        f"reached {PUBLIC}\n")


@pytest.mark.native
def test_killing_vitro_ends_slirp4netns(run_online, internet, marker):
    running = run_online.spawn(marker.argv, OUTBOUND)
    footprint = leaks.Footprint(marker.wait_for()[0])
    assert "slirp4netns" in [leaks.status(pid).get("Name") for pid in internet.processes()]
    running.process.kill()
    footprint.wait_until_gone()
    wait_for(lambda: not internet.processes(), "slirp4netns to end")


@pytest.mark.native
def test_missing_slirp4netns_is_named(run):
    error = run.error("true", OUTBOUND, env={"PATH": "/nonexistent"})
    assert error["kind"] == "engine_unavailable" and "slirp4netns" in error["hint"]


@pytest.mark.container
def test_container_reaches_public_hosts_and_no_others(run_online, internet):
    result = run_online.result(f"""
        ip -o address | grep -v ' lo '; env | grep -i _proxy=.
        for host in {LOOPBACK} 0.0.0.0 {PRIVATE} {LINK_LOCAL} loop.good.test private.good.test \\
                link.good.test {PUBLIC} good.test:8080; do
            wget -qO- http://$host/
        done""", OUTBOUND)
    assert result["stdout"] == f"reached {PUBLIC}\n" * 2, result
    assert [request.address for request in internet.requests()] == [PUBLIC] * 2
    assert result["network"] == {"mode": "outbound", "enforced_by": "namespace",
                                 "reaches_private": False}
