"""What the tools of `vitro mcp` do, and what they tell a model."""

import base64
import json
import re
import socket

import pytest

from support.mcp import Server, line_of, text_of

pytestmark = pytest.mark.trimmed_on("podman")

LONGEST_ANSWER = 10_000_000
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 400


@pytest.fixture
def server(vitro, busybox):
    return Server(vitro, *busybox)


def failure(server, command, **arguments):
    result = server.call("run_command", command=command, **arguments)
    assert result["isError"]
    return text_of(result)


def test_each_command_gets_a_fresh_small_sandbox(server):
    result = server.call("run_command", command="touch mark")
    report = result["structuredContent"]
    assert text_of(result) == "(No output)"
    assert report["argv"] == ["/bin/sh", "-c", "touch mark"]
    assert report["limits"]["memory"]["value"] == 128 << 20
    assert report["limits"]["cpus"]["value"] == 0.5
    assert report["network"]["mode"] == "none"
    assert server.run("ls; cat; printf '\\377' >&2", stdin="a\0é") == "a\0é\n[stderr]\n\ufffd"


@pytest.mark.any_engine
def test_a_failure_is_reported_in_plain_text(server):
    assert failure(server, "echo out; echo err >&2; exit 3") == (
        "The command failed with exit code 3.\n[stdout]\nout\n[stderr]\nerr\n")
    assert "signal 11 (Segmentation fault)" in failure(server, "kill -SEGV $$")
    assert "timed out after 0.001 s" in failure(server, "sleep 60", timeout_seconds=1e-9)
    assert "128 KiB" in server.error("run_command", command="#" * (1 << 17))["message"]


@pytest.mark.any_engine
def test_the_flags_are_a_ceiling(vitro, busybox):
    hasty = Server(vitro, *busybox, "--timeout", "0.1")
    text = failure(hasty, "sleep 60", timeout_seconds=1e300)
    assert "timed out after 0.1 s" in text and "longest" in text
    server = Server(vitro, *busybox, "--memory", "32m", "-e", "A=b", "-w", "/work")
    assert server.run("echo $A $PWD") == "b /work\n"
    report = server.call("run_command", command="echo $A $PWD", sandbox=server.create_sandbox())
    assert text_of(report) == "b /work\n"
    assert report["structuredContent"]["limits"]["memory"]["value"] == 32 << 20


@pytest.mark.any_engine
def test_running_out_of_memory_is_reported(vitro, busybox):
    server = Server(vitro, *busybox, "--memory", "16m", "--cpus", "1")
    text = failure(server, "exec dd if=/dev/zero of=/dev/null bs=200M count=20")
    assert "out of memory" in text and "16 MiB" in text


@pytest.mark.any_engine
def test_a_refused_connection_is_reported(vitro, busybox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = "127.0.0.1:%d" % listener.getsockname()[1]
        server = Server(vitro, *busybox, "--allow-host", "allowed.test")
        for where in ({}, {"sandbox": server.create_sandbox()}):
            fetch = f"http_proxy=$HTTP_PROXY wget http://{address}/;"
            text = failure(server, fetch * 6, **where)
            assert text.count(f"does not allow connections to {address}") == 1


@pytest.mark.any_engine
def test_a_command_inherits_nothing_of_the_servers(server):
    assert server.run("grep SigBlk /proc/self/status").split()[1] == "0" * 16
    assert server.run("ls /proc/self/fd").split() == ["0", "1", "2", "3"]


@pytest.mark.any_engine
def test_long_text_keeps_its_head_and_tail(vitro, busybox):
    server = Server(vitro, *busybox, "--max-output", "1k")
    sandbox = server.create_sandbox()
    whole = "".join(f"{number}\n" for number in range(1, 10001))
    for text in (server.run("seq 10000 | tee long", sandbox=sandbox),
                 server.text("read_file", sandbox=sandbox, path="long")):
        assert text.startswith(whole[:512]) and text.endswith(whole[-512:])
        assert f"{len(whole) - 1024} of {len(whole)} bytes were cut" in text
    server.call("write_file", sandbox=sandbox, path="wide", content="€" * 1000)
    assert re.fullmatch("€+\n.*\n€+", server.text("read_file", sandbox=sandbox, path="wide"))


@pytest.mark.kept_on("kubernetes")
def test_a_sandbox_keeps_work_between_calls(server):
    sandbox = server.create_sandbox()
    assert server.text("list_changes", sandbox=sandbox) == "(No changes)"
    server.text("write_file", sandbox=sandbox, path="a/b.sh", content="old")
    server.run("chmod +x a/b.sh; ln -s b.sh a/link; rm /srv/note", sandbox=sandbox)
    server.text("write_file", sandbox=sandbox, path="a/link", content="echo é\r\n")
    assert server.run("a/b.sh", sandbox=sandbox) == "é\r\n"
    assert server.text("read_file", sandbox=sandbox, path="/sandbox/a/link") == "echo é\r\n"
    assert server.text("list_changes", sandbox=sandbox).splitlines() == [
        "added directory /sandbox/a", "added file /sandbox/a/b.sh",
        "added symlink /sandbox/a/link", "deleted file /srv/note"]
    server.text("remove_sandbox", sandbox=sandbox)
    assert server.error("run_command", sandbox=sandbox, command="")["kind"] == "no_such_sandbox"


def test_files_need_no_shell(vitro, bare):
    server = Server(vitro, *bare)
    sandbox = server.create_sandbox()
    for size in (len(PNG), len(PNG) - 1, len(PNG) - 2):
        data = base64.b64encode(PNG[:size]).decode()
        server.text("write_file", sandbox=sandbox, path="plot", content=data, encoding="base64")
        assert server.call("read_file", sandbox=sandbox, path="plot")["content"] == [
            {"type": "image", "mimeType": "image/png", "data": data}]
    assert "could not start" in failure(server, "true", sandbox=sandbox)


@pytest.mark.any_engine
def test_files_that_are_not_plain_text(server, work):
    sandbox = server.create_sandbox()
    (work / "outside").write_text("the host's")
    server.run(f"ln -s {work}/outside out; ln -s loop loop; mkfifo fifo; : >empty; "
               "printf 'a\\0' >binary; printf 'caf\\351' >latin; truncate -s 17M large",
               sandbox=sandbox)
    kinds = {"missing": "no_such_path", "out": "no_such_path", "large": "too_large",
             **dict.fromkeys(["loop", "fifo", "binary", "/srv", "/dev/zero", "/proc/1/environ"],
                             "bad_input")}
    assert {path: server.error("read_file", sandbox=sandbox, path=path)["kind"]
            for path in kinds} == kinds
    assert server.text("read_file", sandbox=sandbox, path="empty") == "(Empty file)"
    assert server.text("read_file", sandbox=sandbox, path="latin") == "caf\ufffd"
    assert server.text("read_file", sandbox=sandbox, path="binary", encoding="base64") == "YQA="
    for wrong in ({"path": "/srv"}, {"path": "new/"}, {"path": "a", "encoding": "base64"}):
        error = server.error("write_file", sandbox=sandbox, content="?", **wrong)
        assert error["kind"] == "bad_input"
    server.text("write_file", sandbox=sandbox, path="out", content="the sandbox's")
    assert (work / "outside").read_text() == "the host's"
    server.text("write_file", sandbox=sandbox, path="large", content="x" * (3 << 20))
    assert server.run("wc -c <large", sandbox=sandbox) == f"{3 << 20}\n"


@pytest.mark.host_paths
def test_a_read_only_mount_stays_so(vitro, busybox, work):
    (work / "kept").write_text("old")
    server = Server(vitro, *busybox, "-v", ".:/project")
    server.error("write_file", sandbox=server.create_sandbox(), path="/project/kept", content="")
    assert (work / "kept").read_text() == "old"


@pytest.mark.any_engine
def test_secrets_stay_masked(vitro, busybox):
    server = Server(vitro, *busybox, "--secret", "TOKEN", env={"TOKEN": "hunter2222"})
    sandbox = server.create_sandbox()
    assert server.run("echo $TOKEN") == "***\n"
    assert server.run("echo $TOKEN | tee note $TOKEN; ln -s /$TOKEN link",
                      sandbox=sandbox) == "***\n"
    assert server.text("read_file", sandbox=sandbox, path="note") == "***\n"
    assert server.text("read_file", sandbox=sandbox, path="note", encoding="base64") == "KioqCg=="
    assert "/***" in server.error("read_file", sandbox=sandbox, path="link")["message"]
    assert "/sandbox/***" in server.text("list_changes", sandbox=sandbox)


@pytest.mark.any_engine
def test_other_sandboxes_are_out_of_reach(vitro, busybox, server, start):
    started = start("--name", "theirs")
    for name in ("theirs", started.id, Server(vitro, *busybox).create_sandbox(), ""):
        for tool, arguments in [("run_command", {"command": "true"}), ("remove_sandbox", {}),
                                ("read_file", {"path": "/srv/note"}), ("list_changes", {}),
                                ("write_file", {"path": "a", "content": ""})]:
            assert server.error(tool, sandbox=name, **arguments)["kind"] == "no_such_sandbox"
    assert started.changes() == {}


@pytest.mark.any_engine
@pytest.mark.parametrize("byte", [r"\001", r"\377"])
def test_long_output_is_cut_to_what_a_client_takes(vitro, busybox, byte):
    server = Server(vitro, *busybox, "--max-output", "4m", "--cpus", "1")
    sandbox = server.create_sandbox()
    ran = server.call("run_command", sandbox=sandbox, command=f"""
        (echo first; head -c 3m /dev/zero | tr '\\0' '{byte}'; echo last) >long
        cat long; cat long long >&2""")
    report = ran["structuredContent"]
    for stream in ("stdout", "stderr"):
        assert report[stream].startswith("first\n") and report[stream].endswith("last\n")
        assert report[f"{stream}_truncated"]
        assert f"{report[f'{stream}_bytes'] - len(report[stream])} of " in text_of(ran)
    for result in (ran, server.call("read_file", sandbox=sandbox, path="long")):
        assert len(json.dumps(result, ensure_ascii=False).encode()) < LONGEST_ANSWER
        assert "bytes were cut" in text_of(result) and text_of(result).endswith("last\n")


@pytest.mark.any_engine
def test_long_paths_are_cut_to_what_a_client_takes(server):
    sandbox = server.create_sandbox()
    directory = "/".join(["\x01" * 200] * 6)
    server.run(f"mkdir -p {directory} && cd {directory} && touch $(seq 900)", sandbox=sandbox)
    result = server.call("list_changes", sandbox=sandbox)
    report = result["structuredContent"]
    assert len(line_of(result)) < LONGEST_ANSWER and report["total"] == 906
    assert f"{906 - len(report['changes'])} more changes were cut" in text_of(result)


@pytest.mark.any_engine
def test_a_path_that_names_no_file_is_explained(server):
    sandbox = server.create_sandbox()
    assert "empty" in server.error("read_file", sandbox=sandbox, path="")["message"]
    assert "write" in server.error("write_file", sandbox=sandbox, path="/dev/stdout",
                                   content="")["hint"]
