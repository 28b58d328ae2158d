"""--allow-host for clients that know nothing of proxies."""

import shutil

import pytest

from support import packages, schemas, tcp_servers
from support.cli import Launcher
from support.internet import LINK_LOCAL, LOOPBACK, OTHER_PUBLIC, PRIVATE, PUBLIC
from support.proxying import allow, attempt

pytest_plugins = ["support.network_fixtures"]
pytestmark = pytest.mark.own_network

COUNTER, RESETTER, SSH, POSTGRES = 7, 9, 22, 5432
# Each prints hello.
CLIENTS = {
    "node": ("NODE_EXTRA_CA_CERTS=ca.pem node -e "
             "'fetch(`https://good.test/file`).then(r => r.text()).then(console.log)'", 443),
    "java": ("java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC Get.java", 80),
    "wget": ("SSL_CERT_FILE=ca.pem busybox wget -qO- https://good.test/file", 443),
    "git": ("GIT_SSH_COMMAND='ssh -o StrictHostKeyChecking=no' "
            "git clone -q git@good.test:hello && cat hello/file", SSH),
    "psql": ("psql -h good.test -c 'select 1'", POSTGRES),
    # As apt does. In a container, the supervisor can then no longer open its memory.
    "dropped": ("python3 -c 'import ctypes, urllib.request; ctypes.CDLL(None).prctl(4, 0); print("
                "urllib.request.urlopen(\"http://good.test/file\").read().decode())'", 80),
}
JAVA = """import java.net.http.*;
class Get {
    public static void main(String[] words) throws Exception {
        var request = HttpRequest.newBuilder(java.net.URI.create("http://good.test/file")).build();
        System.out.println(
            HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}"""


def relayed(host, address=PUBLIC, port=80, allowed=True):
    return attempt(host, address, port, "tcp", allowed)


def lookup(name):
    return attempt(name, None, 0, "dns", False)


@pytest.fixture(scope="module", autouse=True)
def certificate(module_internet):
    module_internet.files["/file"] = b"hello\n"
    tcp_servers.serve(module_internet, COUNTER, tcp_servers.counter)
    tcp_servers.serve(module_internet, RESETTER, tcp_servers.resetter)
    return module_internet.serve_tls()


@pytest.mark.tools
@pytest.mark.host_paths
@pytest.mark.trimmed_on("sanitized")
def test_real_clients_connect(online, internet, certificate):
    packages.for_git(internet.directory / "git")
    tcp_servers.serve(internet, SSH, tcp_servers.git_over_ssh(internet.directory / "git"))
    tcp_servers.serve(internet, POSTGRES, tcp_servers.postgres)
    shutil.copy(certificate, online.cwd / "ca.pem")
    (online.cwd / "Get.java").write_text(JAVA)
    result = Launcher(online, "run").result(
        "\n".join(script for script, _ in CLIENTS.values()),
        "--copy", "ca.pem", "--copy", "Get.java", "--timeout", "5m",
        *allow("good.test", f"good.test:{SSH}", f"good.test:{POSTGRES}"))
    assert result["stdout"].split() == ["hello"] * len(CLIENTS), result
    assert result["connections"] == [relayed("good.test", port=port)
                                     for _, port in CLIENTS.values()]


def test_exactly_the_listed_hosts_and_ports_are_reached(run_online, internet):
    result = run_online.result(f"""
        ip -o address | grep -v ' lo '
        for place in good.test www.good.test:8080 {OTHER_PUBLIC} private.good.test:8080 \\
                good.test:8080 other.test {PUBLIC} {LINK_LOCAL}; do
            wget -qO- http://$place/
        done""", "--read-only", *allow("good.test", "*.good.test:8080", OTHER_PUBLIC))
    assert result["stdout"] == f"reached {PUBLIC}\n" * 2 + f"reached {OTHER_PUBLIC}\n", result
    assert result["connections"] == [
        relayed("good.test"), relayed("www.good.test", port=8080),
        relayed(OTHER_PUBLIC, OTHER_PUBLIC), relayed("private.good.test", PRIVATE, 8080, False),
        relayed("good.test", None, 8080, False), lookup("other.test"),
        relayed(PUBLIC, None, allowed=False), relayed(LINK_LOCAL, None, allowed=False)]
    assert "bad address 'other.test'" in result["stderr"]
    assert internet.names.asked == ["good.test", "www.good.test", "private.good.test"]
    assert len(internet.requests()) == 3


def test_own_servers_answer_under_every_name_and_take_no_allowed_connection(run_online):
    own = ["localhost", "vitro", "app.localhost", LOOPBACK, "127.0.0.2", "0.0.0.0", "[::1]"]
    result = run_online.result(f"""
        set -f; echo own >index.html; wget -qO- http://localhost/
        httpd -p 80; httpd -p 8000
        for place in good.test {LOOPBACK}:8080 localhost:8000 {" ".join(own)}; do
            wget -qO- http://$place/
        done""", *allow("good.test", "localhost", f"{LOOPBACK}:8080"))
    assert result["stdout"].splitlines() == [
        f"reached {LOOPBACK}", f"reached {PUBLIC}", f"reached {LOOPBACK}", "own",
        *["own"] * len(own)], result
    assert result["connections"] == [relayed("localhost", LOOPBACK), relayed("good.test"),
                                     relayed(LOOPBACK, LOOPBACK, 8080)]


@pytest.mark.any_engine
@pytest.mark.any_user
def test_server_may_speak_first_and_answer_after_a_half_close(run_online):
    result = run_online.result(f"""
        mkfifo back
        {{ read -r greeting <back; head -c 3000000 /dev/zero; }} | nc good.test {COUNTER} |
            {{ read -r greeting; echo >back; echo $greeting; cat; }}
        """, *allow(f"good.test:{COUNTER}"))
    assert result["stdout"] == "ready\ngot 3000000\n", result


@pytest.mark.any_engine
@pytest.mark.tools
def test_reset_and_closed_port_are_no_clean_end(online):
    output = Launcher(online, "run").output(["python3", "-c", f"""if True:
        import socket
        for port in {RESETTER}, 81:
            try:
                with socket.create_connection(("good.test", port)) as far:
                    far.send(b"\\0")
                    while block := far.recv(9):
                        print(block.decode())
            except ConnectionError:
                print("reset")"""], *allow(f"good.test:{RESETTER}", "good.test:81"))
    assert output == "half\nreset\nreset\n"


@pytest.mark.any_engine
@pytest.mark.tools
def test_names_resolve_to_public_addresses_over_udp_and_tcp(online, internet):
    result = Launcher(online, "run").result("""
        for options in '' use-vc; do
            RES_OPTIONS=$options python3 -c 'import ipaddress, socket
print(ipaddress.ip_address(socket.gethostbyname("GOOD.test")).is_global)'
            RES_OPTIONS=$options getent ahosts other.test
        done
        node -e 'const dns = require("dns").promises
            const show = asked => asked.then(found => found.length, e => e.code).then(console.log)
            show(dns.resolve4("good.test")).then(() => show(dns.resolve6("good.test")))
                .then(() => show(dns.resolveSrv("_http._tcp.good.test")))
                .then(() => show(dns.resolveTxt("data.other.test")))'
        """, *allow("good.test"))
    assert result["stdout"].split() == ["True", "True", "1", "ENODATA", "ENOTFOUND", "ENOTFOUND"]
    assert result["connections"] == [lookup("other.test")] * 2 + [lookup("data.other.test")]
    assert not internet.names.asked


@pytest.mark.any_engine
@pytest.mark.any_user
def test_upstream_proxy_gets_a_request_for_port_80_and_a_connect_for_others(run_online, internet):
    proxy = f"http://{PRIVATE}:3128"
    result = run_online.result("wget -qO- http://far.test/a; nc far.test 22 </dev/null",
                               *allow("far.test", "far.test:22"),
                               env={"http_proxy": proxy, "https_proxy": proxy})
    assert result["stdout"] == "from upstream\n"
    assert [request.line for request in internet.requests()] == [
        "GET http://far.test/a HTTP/1.1", "CONNECT far.test:22 HTTP/1.1"]


@pytest.mark.any_engine
@pytest.mark.any_user
def test_audit_lists_each_attempt_once_and_only_refusals_are_findings(online, busybox):
    done = online("audit", "--json", *busybox, *allow("good.test"), "--", "sh", "-c",
                  f"for host in good.test other.test {PUBLIC}; do wget -qO- http://$host/; done; :",
                  status=None)
    report = schemas.parse("audit", done.stdout)
    assert [(row["name"], row["allowed"]) for row in report["lookups"]] == [
        ("good.test", True), ("other.test", False)]
    assert [(row["host"] or row["address"], row["allowed"]) for row in report["connections"]] == [
        (PUBLIC, False), ("good.test", True)]
    assert [finding["message"] for finding in report["findings"]] == [
        "tried to look up other.test", f"tried to connect to {PUBLIC}:80"]


@pytest.mark.tools
@pytest.mark.host_paths
@pytest.mark.trimmed_on("podman", "guest")
def test_reused_address_leads_to_the_own_server_once_there_is_one(online):
    output = Launcher(online, "run").output(["python3", "-c", f"""if True:
        import socket
        relay = socket.create_connection(("{LOOPBACK}", 80)).getpeername()
        for port, address in (80, relay), (81, (relay[0], 81)):
            with socket.create_server(("{LOOPBACK}", port)):
                print(socket.create_connection(address).getpeername()[1])"""], *allow("localhost"))
    assert output == "80\n81\n"


@pytest.mark.native
@pytest.mark.tools
def test_connect_leaves_the_callers_address_alone(online):
    output = Launcher(online, "run").output(["python3", "-c", f"""if True:
        import ctypes, socket, struct
        given = struct.pack("=H", socket.AF_INET) + struct.pack(
            ">H4s8x", {COUNTER}, socket.inet_aton(socket.gethostbyname("good.test")))
        for blocks in True, False:
            with socket.socket() as far:
                far.setblocking(blocks)
                address = ctypes.create_string_buffer(given, len(given))
                print(ctypes.CDLL(None).connect(far.fileno(), address, len(given)))
                far.setblocking(True)
                print(address.raw == given, far.recv(5).decode())
        """], *allow(f"good.test:{COUNTER}"))
    assert output.split() == ["0", "True", "ready", "-1", "True", "ready"]


@pytest.mark.native
@pytest.mark.tools
@pytest.mark.any_user
@pytest.mark.trimmed_on("sanitized", "guest")
def test_pool_may_hold_hundreds_of_connections(online):
    output = Launcher(online, "run").output(["python3", "-c", f"""if True:
        import socket
        pool = []
        while len(pool) < 270:
            pool.append(socket.create_connection(("{PUBLIC}", {COUNTER})))
            greeting = pool[-1].recv(5)
        print(greeting.decode())"""], *allow(f"{PUBLIC}:{COUNTER}"))
    assert output == "ready\n"


@pytest.mark.container
@pytest.mark.trimmed_on("podman")
def test_name_server_is_no_change_in_a_stopped_sandbox(online, busybox):
    sandbox = online.start(*busybox, *allow("good.test"))
    online("stop", "--time=0", sandbox.id)
    assert sandbox.changes() == {}
