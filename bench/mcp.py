"""What a call to `vitro mcp` costs, and whether many calls leave anything behind."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from . import turns
from .figures import Figure, duration, size
from .processes import memory_of
from .workspace import BenchError, Workspace, check_status

ROUNDS = 300
CALLS = 10_000
SHELL = ("/bin/sh", "-c", "true")
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {}}
# After an answer one sandbox is deleted and the next is made, which must not fall on another
# contender. An agent's pauses are far longer.
SETTLE_SECONDS = 0.03


class Server:
    def __init__(self, pid: int, requests: IO[bytes], answers: IO[bytes]) -> None:
        self.pid = pid
        self.requests = requests
        self.answers = answers

    def _exchange(self, tool: str, arguments: dict[str, str]) -> tuple[float, dict[str, Any]]:
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                              "params": {"name": tool, "arguments": arguments, "_meta": META}})
        start = time.perf_counter()
        self.requests.write(request.encode() + b"\n")
        self.requests.flush()
        line = self.answers.readline()
        seconds = time.perf_counter() - start
        result = json.loads(line or "{}").get("result")
        if not result or result["isError"]:
            raise BenchError(f"{tool} failed: {line[:500]!r}")
        return seconds, result["structuredContent"]

    def create_sandbox(self) -> str:
        return str(self._exchange("create_sandbox", {})[1]["sandbox"])

    def time_true(self, **where: str) -> float:
        return self._exchange("run_command", {"command": "true", **where})[0]

    def resources(self) -> tuple[int, int]:
        """Its private memory and its count of descriptors, once it is at rest."""
        time.sleep(0.5)
        return memory_of([self.pid]).private, len(os.listdir(f"/proc/{self.pid}/fd"))


@contextmanager
def _serve(workspace: Workspace) -> Iterator[Server]:
    with subprocess.Popen([workspace.vitro, "mcp"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        yield Server(process.pid, process.stdin, process.stdout)


def _time_command(*argv: str) -> float:
    environment = {name: value for name, value in os.environ.items() if name.startswith("VITRO_")}
    start = time.perf_counter()
    status = os.waitpid(os.posix_spawn(argv[0], argv, environment), 0)[1]
    seconds = time.perf_counter() - start
    check_status(argv, status)
    return seconds


def _settled(seconds: float) -> float:
    time.sleep(SETTLE_SECONDS)
    return seconds


def latency(workspace: Workspace) -> Iterator[Figure]:
    """the run_command tool, against a bare sh -c true and vitro run sh -c true"""
    with _serve(workspace) as server:
        sandbox = server.create_sandbox()
        bare, command, fresh, live = turns.of_trials(
            ROUNDS,
            lambda: _settled(_time_command(*SHELL)),
            lambda: _settled(_time_command(str(workspace.vitro), "run", "-n", *SHELL)),
            lambda: _settled(server.time_true()),
            lambda: _settled(server.time_true(sandbox=sandbox)))
    yield duration("MCP run_command, fresh sandbox", fresh, "sh -c true", bare, at_most=2)
    yield duration("MCP run_command, live sandbox", live, "vitro run", command, at_most=0.5)


def growth(workspace: Workspace) -> Iterator[Figure]:
    """the MCP server's memory and descriptors over 10,000 calls, half in fresh sandboxes"""
    with _serve(workspace) as server:
        sandbox = server.create_sandbox()
        marks = []
        for calls in (CALLS // 10, CALLS):
            for _ in range(calls // 2):
                server.time_true()
                server.time_true(sandbox=sandbox)
            marks.append(server.resources())
    (memory_before, fds_before), (memory, fds) = marks
    yield size(f"{CALLS} MCP calls: growth of private memory", memory - memory_before,
               at_most_mb=0.5)
    yield Figure(f"{CALLS} MCP calls: descriptors", str(fds), "no more", fds <= fds_before,
                 baseline=f"{fds_before} before")
