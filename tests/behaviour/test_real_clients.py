"""Real programs that speak through vitro: clangd, Git, curl and tmux."""

import os
import shlex
from subprocess import PIPE

import pytest

from support import leaks, lsp
from support.timing import wait_for

pytestmark = [pytest.mark.tools, pytest.mark.trimmed_on("sanitized")]

GIT_ENV = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_ALLOW_PROTOCOL": "ext"}
GIT_IDENTITY = ["-c", "user.name=test", "-c", "user.email=test@localhost"]


@pytest.mark.host_paths
def test_clangd_gives_a_diagnostic_over_stdio(vitro):
    server = vitro.start().spawn(["clangd", "--log=error"], "--stdio", stdin=PIPE)
    client = lsp.Client(server)
    assert client.request("initialize", {"rootUri": "file:///sandbox", "capabilities": {}})
    client.notify("initialized", {})
    client.notify("textDocument/didOpen", {"textDocument": {
        "uri": "file:///sandbox/main.c", "languageId": "c", "version": 1,
        "text": "#include <stdio.h>\nint main(void) { return missing; }\n"}})
    [found] = client.receive(method="textDocument/publishDiagnostics")["params"]["diagnostics"]
    assert "missing" in found["message"] and found["range"]["start"]["line"] == 1
    assert client.request("shutdown") is None
    client.notify("exit")
    server.finish(status=0)


@pytest.mark.host_paths
def test_git_clones_and_pushes_through_ext(vitro, work):
    def git(*args):
        return vitro.tool("git", *GIT_IDENTITY, *args, env=GIT_ENV).out

    sandbox = vitro.start("--name", "box")
    sandbox(f"""git init -q -b main seed && cd seed && echo hello >file && git add file &&
                git {shlex.join(GIT_IDENTITY)} commit -qm first && git clone -q --bare . ../repo""")
    program = str(vitro.path).replace("%", "%%").replace(" ", "% ")
    git("clone", f"ext::{program} exec --stdio box %S /sandbox/repo", "clone")
    assert (work / "clone/file").read_text() == "hello\n"

    (work / "clone/large").write_bytes(os.urandom(2 << 20))
    git("-C", "clone", "add", "large")
    git("-C", "clone", "commit", "-m", "second")
    git("-C", "clone", "push", "origin", "main")
    pushed = sandbox.output("git fsck --strict >&2 && git rev-parse main", "-w", "/sandbox/repo")
    assert pushed == git("-C", "clone", "rev-parse", "HEAD")


@pytest.mark.host_paths
def test_curl_reaches_a_web_server_that_has_no_network(vitro, work):
    (work / "page.txt").write_text("served\n")
    sandbox = vitro.start("--copy", "page.txt", "-p", "0:8000", "--wait-port", "8000",
                          program=["python3", "-m", "http.server", "8000"])
    url = f"http://127.0.0.1:{sandbox.host_port(8000)}/page.txt"
    assert vitro.tool("curl", "-qsSf", "--noproxy", "*", url).out == "served\n"


class Tmux:
    """A tmux server of the test's own, with one shell in it."""

    def __init__(self, vitro):
        self.vitro = vitro
        self("-f", os.devnull, "new-session", "-d", "-x", "100", "-y", "40",
             "env", "PS1=outside>", "sh")
        self.wait_for_prompt("outside>")

    def __call__(self, *args):
        return self.vitro.tool("tmux", "-S", self.vitro.cwd / "tmux.sock", *args).out

    def lines(self):
        return self("capture-pane", "-p", "-J").strip().splitlines()

    def enter(self, command):
        self("send-keys", "-l", command, ";", "send-keys", "Enter")

    def wait_for_prompt(self, prompt):
        wait_for(lambda: self.lines()[-1:] == [prompt], f"the prompt {prompt}")

    def wait_for_line(self, text):
        wait_for(lambda: any(line.startswith(text) for line in self.lines()), f"{text!r} on screen")


@pytest.fixture
def tmux(vitro):
    session = Tmux(vitro)
    yield session
    session("kill-server")


def test_shell_under_t_works_in_tmux(vitro, sandbox, marker, tmux):
    tmux.enter("before=$(stty -g)")
    tmux.enter(shlex.join([str(vitro.path), *sandbox.args(["sh"], "-it", "-e", "PS1=inside>")]))
    tmux.wait_for_prompt("inside>")

    tmux.enter("stty size")
    tmux.wait_for_line("40 100")
    tmux("resize-window", "-x", "120", "-y", "50")
    tmux.enter("until stty size | grep 120; do sleep .1; done")
    tmux.wait_for_line("50 120")

    tmux.enter(str(marker))
    [pid] = marker.wait_for()
    tmux("send-keys", "C-z")
    tmux.wait_for_prompt("inside>")
    assert leaks.status(pid)["State"].startswith("T")
    tmux.enter("fg")
    wait_for(lambda: leaks.status(pid)["State"].startswith("S"), "fg to resume the job")
    tmux("send-keys", "C-c")
    marker.wait_until_gone()

    tmux.wait_for_prompt("inside>")
    tmux.enter("exit 7")
    tmux.wait_for_prompt("outside>")
    tmux.enter('echo "status $?"; [ "$before" = "$(stty -g)" ] && echo restored')
    tmux.wait_for_line("status 7")
    tmux.wait_for_line("restored")
