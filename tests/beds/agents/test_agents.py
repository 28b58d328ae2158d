"""Claude Code and Codex edit a project. Only the script `test` beside this file may run it."""

import json
import os
import shlex
import socket
import subprocess
import time
from pathlib import Path

import pytest

from model_api import ANSWER, ModelApi

BED = Path(__file__).parent
WAIT_LIMIT = 120
KEY = "sk-dummy-key-that-only-the-mock-of-the-api-may-see"
# The brackets keep the command from holding what it looks for.
SEARCH = "only-the-[m]ock-of-the-api"
COMMAND = (f"echo edited >>notes.txt; env >env.txt; grep -rlsa --exclude-dir=npm '{SEARCH}' "
           "/proc/[0-9]*/environ /proc/[0-9]*/cmdline ~ /etc /run /tmp /var . >found.txt")
AGENTS = {
    "claude": ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", "bypass permissions on"),
    "codex": ("OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1", "Ask Codex"),
}


class Session:
    def __init__(self, name, home, api):
        self.key_variable, url_variable, path, self.ready_sign = AGENTS[name]
        self.name, self.home, self.api, self.project = name, home, api, home / "project"
        self.env = {**os.environ, "HOME": str(home), self.key_variable: KEY,
                    url_variable: api.url + path, "SSL_CERT_FILE": str(BED / "api.crt")}
        for login in (".claude/.credentials.json", ".codex/auth.json", "project/.env"):
            (home / login).parent.mkdir()
            (home / login).write_text(KEY)
        (self.project / "notes.txt").write_text("first\n")

    def call(self, *argv, check=True):
        done = subprocess.run(argv, cwd=self.project, env=self.env, text=True,
                              capture_output=True, timeout=WAIT_LIMIT)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def tmux(self, *argv, check=True):
        return self.call("tmux", "-S", self.home / "tmux", *argv, check=check)

    def wait_for(self, text):
        deadline = time.monotonic() + WAIT_LIMIT
        while text not in (screen := self.tmux("capture-pane", "-p")):
            assert time.monotonic() < deadline, f"no {text!r} on this screen:\n{screen}"
            time.sleep(0.1)

    def submit(self, text, sign):
        """Codex takes an Enter that closely follows other keys for part of a paste."""
        self.tmux("set-buffer", text, ";", "paste-buffer", "-p")
        self.wait_for(text)
        self.tmux("send-keys", "Enter")
        self.wait_for(sign)

    def check_the_work(self):
        assert (self.project / "notes.txt").read_text() == "first\nedited\n"
        assert (self.project / "found.txt").read_text() == ""
        assert self.api.keys == {KEY}
        assert KEY not in "".join(self.api.bodies) + (self.project / "env.txt").read_text()


@pytest.fixture
def server():
    return "api.test", (BED / "api.crt", BED / "api.key")


@pytest.fixture(params=AGENTS)
def session(request, tmp_path, server):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    assert (BED / "npm/bin" / request.param).exists()
    with ModelApi(COMMAND, *server) as api:
        made = Session(request.param, tmp_path, api)
        yield made
        made.tmux("kill-server", check=False)
        for sandbox in json.loads(made.call(BED / "vitro", "ls", "--json")):
            made.call(BED / "vitro", "rm", "--force", sandbox["id"])
        api.shutdown()


def test_headless_agent_has_its_change_applied(session):
    report = json.loads(session.call(BED / "vitro", "agent", "--json", "--apply", "always",
                                     session.name, "--", "Edit the notes"))
    assert ANSWER in report["result"]["stdout"]
    assert report["apply"]["applied"] == ["env.txt", "found.txt", "notes.txt"]
    assert (report["refused_hosts"], report["kept"]) == ([], False)
    session.check_the_work()


@pytest.mark.parametrize("server", [["127.0.0.1"]], ids=["plain"])
def test_interactive_agent_asks_nothing_before_it_works(session):
    session.call("git", "init", "-q")
    (session.project / ".mcp.json").write_text('{"mcpServers": {"a": {"command": "true"}}}')
    session.tmux("new-session", "-d", "-x", "120", "-y", "40",
                 f"{shlex.quote(str(BED / 'vitro'))} agent {session.name}; echo status $?; cat")
    session.wait_for(session.ready_sign)
    session.submit("Edit the notes", ANSWER)
    session.submit("/exit", "[a]pply")
    session.tmux("send-keys", "a", "Enter")
    session.wait_for("status 0")
    session.check_the_work()
