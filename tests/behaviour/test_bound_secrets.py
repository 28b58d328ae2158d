"""--secret NAME@HOST: where the value goes, and where it never does."""

import base64
import json
import re
import shutil
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from support import mcp, packages
from support.cli import Launcher, Sandbox
from support.internet import PUBLIC
from support.secrets import PLAIN_PORT, VALUE
from support.timing import WAIT_LIMIT, wait_for

pytest_plugins = ["support.network_fixtures", "support.secret_fixtures"]
pytestmark = [pytest.mark.host_paths, pytest.mark.usefixtures("certificate"),
              pytest.mark.trimmed_on("sanitized", "docker", "podman", "guest")]
everywhere = pytest.mark.kept_on("docker", "podman", "guest")
in_containers = pytest.mark.kept_on("docker", "podman")

BIND = "--secret=KEY@good.test"
CURL = 'curl -sS -H "Authorization: Bearer $KEY"'
ECHO = f"{CURL} https://good.test/echo"


@pytest.fixture
def on_host(online):
    return Launcher(online, "run")


def authorizations(internet):
    return [request.headers["Authorization"] for request in internet.requests()]


def uses(result):
    return [use for use in result["connections"] if "secret" in use]


def secret_proxies(internet):
    def name(pid):
        with suppress(OSError):
            return Path(f"/proc/{pid}/comm").read_text()

    return [pid for pid in internet.processes() if name(pid) == "vitro-secrets\n"]


@everywhere
def test_server_gets_the_value_and_the_workload_only_a_placeholder(on_host, internet):
    result = on_host.result(f'echo "$KEY"; {CURL} -d "$KEY" "https://good.test/echo?$KEY"', BIND)
    placeholder, echo = result["stdout"].splitlines()
    assert placeholder != VALUE and len(placeholder) == len(VALUE)
    assert placeholder.startswith("sk-ant-api03-") and echo == f"Bearer {placeholder}"
    [request] = internet.requests()
    assert request.headers["Authorization"] == f"Bearer {VALUE}"
    assert (request.path, request.body.decode()) == (f"/echo?{placeholder}", placeholder)
    assert uses(result) == [{"protocol": "https", "host": "good.test", "address": PUBLIC,
                             "port": 443, "allowed": True, "secret": "KEY"}]


@everywhere
def test_value_is_in_no_file_or_process_and_survives_a_restart(online, internet):
    sandbox = online.start(BIND, "-e", f"COPY=a {VALUE}", "-e", "KEY",
                           program=["sh", "-c", "sleep 600", VALUE])
    before = sandbox.output(f'echo "$KEY" >key; echo "$COPY"; {ECHO}')
    assert VALUE not in before + sandbox.output("cat /proc/[0-9]*/environ /proc/*/cmdline; true")
    assert list(sandbox.changes()) == ["/sandbox/key"]
    for pid in internet.processes():
        for name in ("environ", "cmdline"):
            with suppress(OSError):
                assert VALUE.encode() not in Path(f"/proc/{pid}/{name}").read_bytes()
    for path in online.home.glob("sandboxes/*/*"):
        assert not path.is_file() or VALUE.encode() not in path.read_bytes()

    online("restart", "--time=0", sandbox.id, env={"KEY": "a-new-and-shorter-key"})
    assert sandbox.output('echo "$KEY" | cmp - key && ' + ECHO) == f"Bearer {'*' * 21}\n"
    assert authorizations(internet) == [f"Bearer {VALUE}", "Bearer a-new-and-shorter-key"]


@pytest.mark.native
@pytest.mark.root
def test_only_a_confined_process_has_the_value_in_its_memory(online, internet):
    def has_value(pid):
        with open(f"/proc/{pid}/mem", "rb", 0) as memory:
            for start, end in re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text(),
                                         re.MULTILINE):
                memory.seek(int(start, 16))
                if VALUE.encode() in memory.read(int(end, 16) - int(start, 16)):
                    return True
        return False

    sandbox = online.start(BIND, "-e", "KEY")
    [proxy] = secret_proxies(internet)
    assert has_value(proxy) and not has_value(sandbox.inspect()["pid"])
    status = Path(f"/proc/{proxy}/status").read_text()
    assert "NoNewPrivs:\t1" in status and "Seccomp:\t2" in status
    online("rm", sandbox.id)
    wait_for(lambda: not secret_proxies(internet), "the secret proxy to end")
    online.start("--secret=KEY", "--allow-host=good.test")
    assert not secret_proxies(internet)


def test_fork_and_rollback_keep_the_placeholder(online, internet):
    sandbox = online.start(BIND)
    sandbox('echo "$KEY" >key')
    online("snapshot", "create", sandbox.id, "saved")
    fork = Sandbox(online, online("fork", sandbox.id).out.strip())
    online("rollback", sandbox.id, "saved")
    for each in (sandbox, fork):
        each(f"KEY=$(cat key); {ECHO}")
    assert authorizations(internet) == [f"Bearer {VALUE}"] * 2


def test_basic_authentication_carries_the_value_and_its_echo_does_not(on_host, internet):
    placeholder, echo = on_host.lines('echo $KEY; curl -sS "https://me:$KEY@good.test/echo"', BIND)
    logins = [base64.b64decode(text.split()[1]).decode()
              for text in (echo, *authorizations(internet))]
    assert logins == [f"me:{placeholder}", f"me:{VALUE}"]


@in_containers
def test_value_goes_to_no_other_host_and_not_over_plain_http(on_host, online, internet,
                                                             certificate):
    shutil.copy(certificate, online.cwd / "own.pem")
    result = on_host.result(
        f"""echo "Bearer $KEY"
            {CURL} https://other.test/echo http://good.test:{PLAIN_PORT}/echo
            {CURL} --proxytunnel http://good.test:{PLAIN_PORT}/echo
            {CURL} -o /dev/null -w '%{{http_code}}\\n' -H 'Host: other.test' https://good.test/echo
            {CURL} --connect-to other.test:443:good.test:443 https://other.test/echo""",
        f"{BIND},good.test:{PLAIN_PORT}", "--allow-host=other.test", "--copy=own.pem",
        "-e", "CURL_CA_BUNDLE=/sandbox/own.pem")
    bearer, *answers = result["stdout"].splitlines()
    assert answers == [bearer, bearer, bearer, "421"] and result["exit_code"] == 35, result
    assert authorizations(internet) == [bearer] * 3 and not uses(result)


def test_each_secret_goes_only_to_its_own_hosts(on_host, internet):
    script = f'{CURL} -H "X-Other: $OTHER" https://good.test/ https://other.test/'
    on_host(script, BIND, "--secret=OTHER@other.test", env={"OTHER": "another-dummy-key\n"})
    assert [(VALUE in request.headers["Authorization"],
             request.headers["X-Other"] == "another-dummy-key")
            for request in internet.requests()] == [(True, False), (False, True)]


@pytest.mark.parametrize("host, trusted, reason", [("good.test", "", "self-signed"),
                                                   ("www.good.test", None, "mismatch")])
def test_server_that_cannot_be_verified_gets_no_request(on_host, internet, host, trusted, reason):
    result = on_host.result(f"{CURL} https://{host}/echo", f"--secret=KEY@{host}",
                            env={} if trusted is None else {"SSL_CERT_FILE": trusted})
    assert f"no verified TLS connection to {host}:443" in result["stdout"]
    assert reason in result["stdout"].replace("self signed", "self-signed")
    assert not internet.requests() and not uses(result)


@in_containers
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_host_gets_the_value_over_plain_http(on_host, internet, host):
    url = f"http://{host}:{PLAIN_PORT}/echo"
    bearer, *echoes = on_host.lines(
        f"echo Bearer $KEY; {CURL} {url} {url}; {CURL} --noproxy '*' {url} {url}",
        f"--secret=KEY@{host}:{PLAIN_PORT}")
    assert echoes == [bearer] * 4 and authorizations(internet) == [f"Bearer {VALUE}"] * 4


def test_each_event_arrives_before_the_next_is_sent(on_host, internet):
    seen = threading.Event()

    def stream(request, client):
        client.close_connection = True
        client.wfile.write(b"HTTP/1.1 200 OK\r\n\r\ndata: sk-ant\n\n")
        seen.wait(WAIT_LIMIT * 2)
        client.wfile.write(b"data: done\n\n")

    internet.sites[443].script = stream
    running = on_host.spawn(f"{CURL} -N https://good.test/", BIND)
    running.stdout.until(b"data: sk-ant\n\n")
    seen.set()
    assert running.finish().out.endswith("data: done\n\n")


def test_large_bodies_pass_unchanged_in_both_directions(on_host, internet):
    internet.sites[443].script = lambda request, client: client.reply(200, request.body)
    on_host(f"""head -c 3000000 /dev/urandom >body; base64 -w0 body >text
                for file in body text; do
                    {CURL} --data-binary @$file https://good.test/ | cmp - $file || exit
                done
                {CURL} -T - https://good.test/ <body | cmp - body""", BIND)


JAVA = """class Get { public static void main(String[] none) throws Exception {
    var connection = new java.net.URL("https://good.test/echo").openConnection();
    connection.setRequestProperty("Authorization", System.getenv("KEY"));
    connection.getInputStream().transferTo(System.out);
} }"""
CLIENTS = {
    "git": 'git -c "http.extraHeader=Authorization: $KEY" clone -q https://good.test/hello.git',
    "python": """/usr/bin/python3 -c 'import os, urllib.request as u; u.urlopen(u.Request(
                 "https://good.test/echo", headers={"Authorization": os.environ["KEY"]}))'""",
    "pip": "/usr/bin/python3 -m pip download -q --disable-pip-version-check "
           "-i https://me:$KEY@good.test/simple hello",
    "node": """node -e 'fetch("https://good.test/echo", {headers: {authorization: process.env.KEY}})
               .then(response => process.exit(+!response.ok))'""",
    "java": f"echo '{JAVA}' >Get.java && java -XX:TieredStopAtLevel=1 Get.java",
}


@pytest.mark.tools
@pytest.mark.parametrize("tool", CLIENTS)
def test_client_trusts_the_sandboxs_ca_with_no_set_up(on_host, internet, tool):
    if not internet.files:
        internet.files.update({**packages.for_git(internet.directory / "git"),
                               **packages.for_pip()})
    on_host(CLIENTS[tool], BIND)
    assert authorizations(internet)[0] in (
        VALUE, "Basic " + base64.b64encode(f"me:{VALUE}".encode()).decode())


@in_containers
def test_store_has_the_images_cas_for_any_user_of_a_read_only_sandbox(on_host):
    count = 'grep -c "BEGIN CERT"'
    script = f"{count} /etc/ssl/certs/ca-certificates.crt; {count} $SSL_CERT_FILE"
    own, given = on_host.lines(script, BIND, "--read-only", "--user=nobody")
    assert int(given) == int(own) + 1


def test_batch_and_mcp_bind_the_secret_in_each_sandbox(online, internet):
    jobs = [{"argv": ["sh", "-c", f'{ECHO}; echo "$0"', VALUE]}] * 3
    done = online("batch", BIND, "-j1", "-",
                  input="".join(json.dumps(job) + "\n" for job in jobs).encode())
    server = mcp.Server(online, BIND)
    answer = server.run(ECHO)
    server.finish()
    assert "Bearer sk-ant-" in answer and VALUE not in done.out + answer
    assert authorizations(internet) == [f"Bearer {VALUE}"] * 4


@pytest.mark.parametrize("value, shape", [
    ("0123456789abcdef0123", "[0-9a-f]{20}"),
    ("550e8400-e29b-41d4-a716-446655440000", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    ("ghp_" + "aB3" * 12, "ghp_[A-Za-z0-9]{36}"),
    ("correct-Horse battery", "[A-Za-z0-9]{21}"),
])
def test_placeholder_has_the_shape_of_the_value(run_online, value, shape):
    placeholder = run_online.output('printf %s "$KEY"', BIND, env={"KEY": value})
    assert re.fullmatch(shape, placeholder) and placeholder != value


@pytest.mark.any_engine
@pytest.mark.parametrize("flags, value, message", [
    (["--secret=UNSET_KEY@good.test"], VALUE, "UNSET_KEY is not set"),
    ([BIND], "short", "8 to 8192 bytes"),
    ([BIND], "two lines\r\nHost: x", "control character"),
    (["--secret=KEY@*.good.test"], VALUE, "cannot be bound to '*.good.test'"),
    (["--secret=KEY@good.test,"], VALUE, "cannot be bound to ''"),
    ([f"{BIND}={VALUE}"], VALUE, "cannot be bound to 'good.test'"),
    (["--secret=KEY@https://good.test/v1"], VALUE, "write it as good.test:443"),
    ([BIND, "--network=outbound"], VALUE, "exclude each other"),
    ([BIND, "--engine=local"], VALUE, "local engine cannot bind"),
    ([BIND, "--engine=kubernetes"], VALUE, "kubernetes engine cannot bind"),
])
def test_bad_binding_is_refused(on_host, flags, value, message):
    text = on_host.error_text("true", *flags, env={"KEY": value})
    assert message in text and value not in text


def test_exec_neither_binds_a_secret_nor_passes_a_bound_value_in(online, busybox, monkeypatch):
    sandbox = online.start(*busybox, BIND)
    assert "vitro start" in sandbox.error_text("true", "--secret=OTHER@good.test")
    own = sandbox.output("echo $KEY")
    for flags in (["-e", "KEY"], ["--secret", "KEY"]):
        assert sandbox.output("echo $KEY", *flags) == own
    monkeypatch.delenv("KEY")
    assert "KEY is not set" in online.error_text("restart", sandbox.id)
