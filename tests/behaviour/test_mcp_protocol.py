"""Revisions, framing and bad input of `vitro mcp`."""

import json
import time

import pytest
from jsonschema import Draft202012Validator

from support.mcp import (CAPABILITIES_KEY, HANDSHAKES, STATELESS, VERSION_KEY, Server, line_of,
                         text_of)

pytestmark = pytest.mark.any_engine

LONGEST_LINE = 16 << 20
PARSE_ERROR, INVALID_REQUEST, NO_METHOD, INVALID_PARAMS = -32700, -32600, -32601, -32602


@pytest.fixture
def server(vitro, busybox):
    return Server(vitro, *busybox)


def test_discovery_names_every_revision(server):
    result = server.ask("server/discover")["result"]
    assert result["supportedVersions"] == [STATELESS, *HANDSHAKES]
    assert result["capabilities"] == {"tools": {}}
    for each in (result, server.ask("tools/list")["result"]):
        assert each["resultType"] == "complete"
        assert each["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "vitro"
        assert each["ttlMs"] > 0 and each["cacheScope"] == "private"


def test_a_subscription_is_acknowledged_and_promised_nothing(server):
    request = server.request("subscriptions/listen", notifications={"toolsListChanged": True})
    server.send(request)
    assert server.receive() == {
        "jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged",
        "params": {"_meta": {"io.modelcontextprotocol/subscriptionId": request["id"]},
                   "notifications": {}}}
    server.cancel(request["id"])
    assert server.ask("subscriptions/listen")["error"]["code"] == INVALID_PARAMS


@pytest.mark.parametrize("revision", HANDSHAKES)
def test_a_handshake_revision_gets_only_what_it_knows(vitro, busybox, revision):
    server = Server(vitro, *busybox, revision=revision)
    assert server.greeting["protocolVersion"] == revision
    assert server.greeting["serverInfo"]["name"] == "vitro"
    assert server.ask("ping")["result"] == {}
    result = server.call("run_command", command="echo hi")
    assert text_of(result) == "hi\n" and "resultType" not in result
    assert ("structuredContent" in result) == (revision >= "2025-06-18")
    assert ("annotations" in server.tools["read_file"]) == (revision >= "2025-03-26")
    wrong = server.ask("tools/call", name="run_command", arguments={"command": 1})
    if revision >= "2025-11-25":
        assert wrong["result"]["isError"]
    else:
        assert wrong["error"]["code"] == INVALID_PARAMS
    server.finish()


def test_a_revision_must_be_named_and_known(vitro):
    server = Server(vitro, revision=None)
    assert server.ask("tools/list")["error"]["code"] == INVALID_PARAMS
    incomplete = server.ask("tools/list", _meta={VERSION_KEY: STATELESS})["error"]
    assert incomplete["code"] == INVALID_PARAMS and CAPABILITIES_KEY in incomplete["message"]
    unknown = server.ask("tools/list", _meta={VERSION_KEY: "1999", CAPABILITIES_KEY: {}})["error"]
    assert unknown["code"] == -32022
    assert unknown["data"] == {"supported": [STATELESS, *HANDSHAKES], "requested": "1999"}
    for asked in ("1999", STATELESS):
        offer = server.ask("initialize", protocolVersion=asked)["result"]
        assert offer["protocolVersion"] == HANDSHAKES[0]


def test_schemas_are_plain_objects(server):
    for tool in server.tools.values():
        for schema in (tool["inputSchema"], tool.get("outputSchema", {"type": "object"})):
            Draft202012Validator.check_schema(schema)
            assert schema["type"] == "object"
            assert not {"anyOf", "oneOf", "allOf"} & set(schema)


def test_a_command_cannot_reach_the_channel(server):
    call = server.request("tools/call", name="run_command",
                          arguments={"command": "cat; echo noise"})
    listing = server.request("tools/list")
    server.send(line_of(call) + line_of(listing))
    answers = {answer["id"]: answer["result"] for answer in (server.receive(), server.receive())}
    assert text_of(answers[call["id"]]) == "noise\n"
    assert answers[listing["id"]]["tools"]
    server.finish()


def test_a_request_may_come_in_fragments(server):
    request = {**server.request("tools/list"), "id": "é"}
    line = b"\n\xef\xbb\xbf" + json.dumps(request, ensure_ascii=False).encode() + b"\r\n"
    for byte in line:
        server.send(bytes([byte]))
        time.sleep(0.0005)
    assert server.receive()["id"] == "é"
    server.finish()


def test_piped_requests_are_answered(vitro, busybox, server):
    request = server.request("tools/list")
    done = vitro("mcp", *busybox, input=line_of(request).rstrip())
    assert json.loads(done.stdout)["id"] == request["id"]


def test_a_batch_gets_one_answer_where_the_revision_has_batches(vitro, busybox):
    server = Server(vitro, *busybox, revision="2025-03-26")
    call = server.request("tools/call", name="run_command", arguments={"command": "echo hi"})
    ping = server.request("ping")
    server.send([call, {"jsonrpc": "2.0", "method": "notifications/other"}, ping, 7])
    answers = {answer["id"]: answer for answer in server.receive()}
    assert set(answers) == {call["id"], ping["id"], None}
    assert text_of(answers[call["id"]]["result"]) == "hi\n"
    server.send([server.request("initialize", protocolVersion="2025-06-18")])
    assert server.receive()[0]["error"]["code"] == INVALID_REQUEST
    server.send([])
    assert server.receive()["error"]["code"] == INVALID_REQUEST


def test_bad_messages_get_their_errors_and_the_server_goes_on(server):
    for line, code, id in [
        (b'{"jsonrpc":', PARSE_ERROR, None),
        (b'"\xff"', PARSE_ERROR, None),
        (b"[" * 100_000, PARSE_ERROR, None),
        (b"7", INVALID_REQUEST, None),
        (b'[{"jsonrpc":"2.0","id":1,"method":"ping"}]', INVALID_REQUEST, None),
        (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', INVALID_REQUEST, None),
        (b'{"jsonrpc":"1.0","id":0,"method":"ping"}', INVALID_REQUEST, 0),
        (b'{"jsonrpc":"2.0","id":"a","method":5}', INVALID_REQUEST, "a"),
        (b'{"jsonrpc":"2.0","id":2,"method":"ping","params":3}', INVALID_PARAMS, 2),
    ]:
        server.send(line + b"\n")
        answer = server.receive()
        assert (answer["error"]["code"], answer.get("id")) == (code, id), line[:60]
    server.send({"jsonrpc": "2.0", "id": 1, "result": {}})
    server.send({"jsonrpc": "2.0", "method": "notifications/unknown"})
    for method in ("prompts/list", "ping", "é" * 100 + "a", "a" + "é" * 100):
        assert server.ask(method)["error"]["code"] == NO_METHOD
    for params in ({}, {"name": "nope"}, {"name": "run_command", "arguments": []}):
        assert server.ask("tools/call", **params)["error"]["code"] == INVALID_PARAMS
    server.finish()


def test_bad_arguments_are_named(server):
    for name, arguments in [
        ("command", {}),
        ("command", {"command": ["ls"]}),
        ("command", {"command": "true\0; false"}),
        ("stdin", {"command": "true", "stdin": 1}),
        ("timeout_seconds", {"command": "true", "timeout_seconds": "5"}),
        ("timeout_seconds", {"command": "true", "timeout_seconds": 0}),
        ("network", {"command": "true", "network": "outbound"}),
    ]:
        assert f"'{name}'" in server.error("run_command", **arguments)["message"]
    assert server.run("echo ok", stdin=None, sandbox=None, timeout_seconds=None) == "ok\n"


def test_a_line_may_be_as_long_as_the_limit_and_no_longer(server):
    line = line_of(server.request("tools/list"))
    server.send(line.rjust(LONGEST_LINE + 1))
    assert "result" in server.receive()
    for size in (LONGEST_LINE + 2, 3 * LONGEST_LINE):
        server.send(line.rjust(size))
        error = server.receive()["error"]
        assert error["code"] == INVALID_REQUEST and "16 MiB" in error["message"]
    assert "result" in server.ask("tools/list")
    server.finish()


def test_a_bad_flag_stops_the_server_before_it_serves(vitro):
    assert "--timeout" in vitro.error_text("mcp", "--timeout", "soon")
    assert "--copy-out" in vitro.error_text("mcp", "--copy-out", "a:b")
    assert "share one host port" in vitro.error_text("mcp", "-p", "0:81", "-p", "8080:80")


def test_lone_surrogates_and_huge_numbers_are_read(server):
    assert server.run("cat", stdin='\ud83d \ude00 😀 \\ud83d " 1e999 \ud83d😀') == (
        '\ufffd \ufffd 😀 \\ud83d " 1e999 \ufffd😀')
    for huge in (10 ** 20, 10 ** 400):
        assert server.run("echo ok", timeout_seconds=huge) == "ok\n"
        error = server.error("run_command", command="true", timeout_seconds=-huge)
        assert "above 0" in error["message"]


def test_the_answers_to_a_batch_fit_one_line(vitro, busybox):
    server = Server(vitro, *busybox, revision="2025-03-26")
    server.send([server.request("tools/call", name="run_command",
                                arguments={"command": "head -c 256k /dev/zero"})
                 for _ in range(7)])
    assert sorted("result" in answer for answer in server.receive()) == [False] + [True] * 6
