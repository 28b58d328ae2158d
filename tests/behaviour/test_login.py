"""What a program finds after an ordinary login: streams, variables, a name, and loopback."""

import json
import subprocess

import pytest

STDIN = ["readlink", "/proc/self/fd/0"]
INTERLEAVED = "for i in $(seq 200); do echo out $i; echo err $i >&2; done"


@pytest.mark.kept_on("kubernetes")
def test_stdin_is_the_null_device_unless_the_caller_has_input(shared, terminal):
    closed = shared.vitro.under("sh", "-c", 'exec "$@" <&-', "sh")
    assert shared.output(STDIN, "-n", input=b"unread") == "/dev/null\n"
    assert shared.output(STDIN, stdin=subprocess.DEVNULL) == "/dev/null\n"
    assert shared.output(STDIN, stdin=terminal.slave) == "/dev/null\n"
    assert closed(*shared.args(STDIN)).out == "/dev/null\n"
    assert shared.output(STDIN, input=b"").startswith("pipe:")


@pytest.mark.any_engine
def test_main_program_and_batch_jobs_have_no_input(vitro, busybox, start):
    start(program="readlink /proc/self/fd/0; exec guest idle").wait_for_log("/dev/null")
    job = json.dumps({"id": "a", "argv": STDIN}).encode()
    assert "/dev/null" in vitro("batch", *busybox, "-", input=job).out


@pytest.mark.kept_on("kubernetes")
def test_one_file_for_stdout_and_stderr_keeps_their_order(shared):
    expected = [f"{name} {i}" for i in range(1, 201) for name in ("out", "err")]
    assert shared.lines(INTERLEAVED, stderr=subprocess.STDOUT) == expected


def test_streams_can_be_opened_again_by_another_user(shared):
    script = "su alice -c 'cat /dev/stdin >/dev/stdout; echo err >/dev/stderr'"
    done = shared(script, input=b"in\n")
    assert (done.out, done.err) == ("in\n", "err\n")


def test_terminal_of_a_run_can_be_opened_again_by_another_user(run):
    assert run.output("su alice -c 'echo a >/dev/stderr; echo b >/dev/tty'", "-t").split() == [
        "a", "b"]


def test_terminal_in_a_started_sandbox_is_its_users_and_has_the_tty_group(shared):
    assert shared.output("stat -c %u:%g:%a $(tty)", "-t", "-u", "alice").split() == ["1000:5:620"]


@pytest.mark.kept_on("kubernetes")
def test_numeric_user_gets_a_name_and_a_home(sandbox):
    script = "echo $(whoami) $(id -gn) $HOME; touch ~/file"
    assert sandbox.output(script, "-u", "1234") == "user1234 group1234 /home/1234\n"
    assert sandbox.output(["id", "-gn"], "-u", "alice:77") == "group77\n"
    assert sandbox.changes() == {"/etc/group": "modified", "/etc/passwd": "modified",
                                 "/home/1234": "added", "/home/1234/file": "added"}


def test_diff_has_a_line_in_the_form_of_vitros_own_only_if_the_workload_added_it(start):
    sandbox = start("-u", "1234")
    assert sandbox.changes() == {}
    sandbox("echo 'user9:*:9:0::/home/9:/bin/sh' >>/etc/passwd", "-u", "root")
    assert sandbox.changes() == {"/etc/passwd": "modified"}


@pytest.mark.host_paths
def test_numeric_user_of_an_audit_is_no_finding(audit):
    report = audit.report("test $(whoami) = user1234", "-u", "1234")
    assert report["verdict"] == "pass" and "/etc/passwd" not in json.dumps(report)


@pytest.mark.host_paths
def test_mounted_passwd_file_is_never_extended(run, work):
    (work / "passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (work / "passwd").chmod(0o666)
    run("true", "-u", "1234", "-v", "./passwd:/etc/passwd:rw")
    assert (work / "passwd").read_text() == "root:x:0:0::/root:/bin/sh\n"


@pytest.mark.host_paths
def test_host_image_has_the_variables_of_a_login(vitro):
    sandbox = vitro.start()
    script = "echo $USER $LOGNAME $HOSTNAME $HOME; test -x $SHELL && printf é | wc -m"
    assert sandbox.lines(script) == ["root root vitro /root", "1"]
    assert sandbox.lines(script, "-u", "1234") == ["user1234 user1234 vitro /home/1234", "1"]
    assert sandbox.lines(script, "-e", "LANG=C", "-e", "USER=me") == ["me root vitro /root", "2"]


@pytest.mark.kept_on("kubernetes")
def test_every_user_may_ping_and_listen_on_low_ports(shared):
    script = "cd /proc/sys/net/ipv4; cat ip_unprivileged_port_start ping_group_range; hostname -f"
    port, lowest, highest, name = shared.output(script, "-u", "alice").split()
    assert (port, name) == ("0", "vitro") and int(lowest) == 0 and int(highest) >= 65535


@pytest.mark.native
def test_localhost_resolves_in_each_family_with_ai_addrconfig(run_on_host):
    found = run_on_host.output("getent ahostsv4 localhost; getent ahostsv6 localhost")
    assert {"127.0.0.1", "::1"} <= set(found.split())


def test_message_queues_have_their_directory(shared):
    assert " /dev/mqueue mqueue " in shared.output(["cat", "/proc/mounts"])


@pytest.mark.tools
@pytest.mark.host_paths
def test_root_switches_users_on_the_host_image(run_on_host):
    script = """sudo true && sudo -u nobody whoami && su -s /bin/sh nobody -c whoami &&
                runuser -u nobody whoami && su - sandbox -c whoami"""
    done = run_on_host(script)
    assert (done.out.split(), done.err) == (["nobody"] * 3 + ["sandbox"], "")


@pytest.mark.any_engine
def test_terminal_of_the_local_engine_is_closed_to_other_users(vitro):
    done = vitro("run", "--engine=local", "-t", "--", "sh", "-c", "stat -c %A $(tty)")
    assert done.out.strip().endswith("---")
