"""A bare client of `vitro mcp`, which checks every tool's result against the tool's own schema."""

import itertools
import json
import subprocess

from jsonschema import Draft202012Validator

from . import schemas

STATELESS = "2026-07-28"
HANDSHAKES = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"]
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"


def line_of(message):
    return json.dumps(message).encode() + b"\n"


def text_of(result):
    return result["content"][0]["text"]


class Server:
    """With a revision of None, the test does its own opening."""

    def __init__(self, vitro, *flags, revision=STATELESS, **options):
        self.running = vitro.spawn("mcp", *flags, stdin=subprocess.PIPE, **options)
        self.revision = revision
        self.ids = itertools.count(1)
        if revision in HANDSHAKES:
            self.greeting = self.ask("initialize", protocolVersion=revision, capabilities={},
                                     clientInfo={"name": "tests", "version": "1"})["result"]
            self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        if revision:
            self.tools = {tool["name"]: tool for tool in self.ask("tools/list")["result"]["tools"]}

    def request(self, method, **params):
        if self.revision == STATELESS:
            params.setdefault("_meta", {VERSION_KEY: STATELESS, CAPABILITIES_KEY: {}})
        return {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}

    def send(self, message):
        self.running.write(message if isinstance(message, bytes) else line_of(message))

    def receive(self):
        return json.loads(self.running.stdout.until(b"\n").decode())

    def ask(self, method, **params):
        request = self.request(method, **params)
        self.send(request)
        answer = self.receive()
        assert (answer["jsonrpc"], answer["id"]) == ("2.0", request["id"])
        return answer

    def begin(self, tool, **arguments):
        """Call a tool without waiting, and return the call's id."""
        request = self.request("tools/call", name=tool, arguments=arguments)
        self.send(request)
        return request["id"]

    def cancel(self, id):
        self.send({"jsonrpc": "2.0", "method": "notifications/cancelled",
                   "params": {"requestId": id}})

    def call(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)["result"]
        if schema := self.tools[tool].get("outputSchema"):
            report = result["structuredContent"]
            Draft202012Validator(schema).validate(report)
            if "error" in report or tool == "run_command":
                schemas.parse("error" if "error" in report else "result", line_of(report))
        return result

    def text(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result["isError"], result
        return text_of(result)

    def error(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result["isError"], result
        assert result["structuredContent"]["error"]["message"] in text_of(result)
        return result["structuredContent"]["error"]

    def run(self, command, **arguments):
        return self.text("run_command", command=command, **arguments)

    def create_sandbox(self):
        return self.call("create_sandbox")["structuredContent"]["sandbox"]

    def finish(self):
        """End the input. The server must exit quietly, with nothing more to say."""
        done = self.running.finish()
        assert (done.out, done.err) == ("", "")
