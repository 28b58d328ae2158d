"""`vitro agent`, with the shell profile and profile files. tests/beds/agents has real agents."""

import json
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from jsonschema import Draft202012Validator

from support import PROJECT, schemas

pytestmark = pytest.mark.trimmed_on("docker", "podman", "guest")

KEY = "key-0123456789abcdefghijklmnopqrstuvwxyz"
QUESTION = b"[d]iscard? "
EDIT = "echo edited >>notes"


@pytest.fixture
def notes(work):
    (work / "notes").write_text("first\n")
    return work / "notes"


@pytest.fixture
def shell(busybox, notes):
    """The command line that has the shell profile run a script."""
    return lambda script, *flags: ("agent", *busybox, *flags, "shell", "--", "-c", script)


@pytest.fixture
def profile(work):
    def write(**members):
        (work.parent / "profile.json").write_text(json.dumps({"program": "sh", **members}))
        return work.parent / "profile.json"
    return write


@pytest.fixture
def api():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.keys.append(self.headers["X-Key"])
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.keys = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def states(vitro):
    return {sandbox["name"]: sandbox["state"] for sandbox in vitro.report("ls")}


def test_changes_are_applied_and_the_sandbox_is_removed(vitro, shell, notes):
    done = vitro(*shell(f"{EDIT}; cat; exit 3", "--apply", "always"), input=b"said\n", status=3)
    assert done.out == "said\n" and " notes | " in done.err
    assert notes.read_text() == "first\nedited\n"
    assert states(vitro) == {}


@pytest.mark.persistent
@pytest.mark.kept_on("docker", "podman", "guest")
def test_work_is_kept_without_a_terminal_and_resumed_by_name(vitro, shell, notes):
    done = vitro(*shell(f"{EDIT}; echo mine >~/history; sleep 600 &", "--name", "job"))
    assert "--name job shell" in done.err and notes.read_text() == "first\n"
    assert states(vitro) == {"job": "stopped"}
    vitro(*shell("cat ~/history >>notes", "--name", "job", "--apply", "always"))
    assert notes.read_text() == "first\nedited\nmine\n"


def test_sandbox_without_work_is_removed(vitro, busybox):
    done = vitro("agent", *busybox, "shell", "--", "echo", "a b")
    assert done.out == "a b\n" and "unchanged" in done.err
    assert states(vitro) == {}


@pytest.mark.host_paths
@pytest.mark.tools
def test_commit_that_changes_no_file_is_work(vitro):
    commit = ("git", "-c", "user.name=a", "-c", "user.email=a@a.test", "commit", "-q",
              "--allow-empty", "-m")
    vitro.tool("git", "init", "-q")
    vitro.tool(*commit, "first")
    report = vitro.report("agent", "--apply", "always", "shell", "--", *commit, "second")
    assert vitro.tool("git", "log", "--format=%s", report["apply"]["branch"]).out == (
        "second\nfirst\n")


@pytest.mark.persistent
def test_file_that_is_held_back_keeps_the_sandbox(vitro, shell, work):
    report = vitro.report(*shell(f"{EDIT}; echo x >.envrc; echo said", "--apply", "always"),
                          status=1)
    assert [file["path"] for file in report["files"]] == [".envrc", "notes"]
    assert report["apply"]["applied"] == ["notes"] and not (work / ".envrc").exists()
    assert report["result"]["stdout"] == "said\n"
    assert report["kept"] and states(vitro) == {report["name"]: "stopped"}


@pytest.mark.persistent
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_signal_keeps_the_work_and_applies_none(vitro, shell, notes, number):
    flags = ("--name", "job", "--apply", "always")
    running = vitro.spawn(*shell(f"trap 'exit 0' INT; {EDIT}; echo ready; read x", *flags),
                          stdin=subprocess.PIPE)
    running.stdout.until(b"ready")
    assert "still at work" in vitro.error_text(*shell("true", *flags))
    running.signal(number)
    running.process.wait()
    assert running.finish(None).status != 0 and notes.read_text() == "first\n"
    vitro(*shell("true", *flags))
    assert notes.read_text() == "first\nedited\n"


@pytest.mark.persistent
def test_resume_refuses_what_it_cannot_honour(vitro, shell, work):
    vitro(*shell(EDIT, "--name", "job", "--memory", "256m"))
    (work / "other").mkdir()
    for flag, *values in (["--memory", "1g"], ["--network", "outbound"], ["--read-only"],
                          ["--exclude", "notes"]):
        assert flag in vitro.error_text(*shell("true", "--name", "job", flag, *values))
    assert "--secret LATE" in vitro.error_text(
        *shell("true", "--name", "job", "--secret", "LATE@a.test"), env={"LATE": KEY})
    assert "its project" in vitro.error_text(*shell("true", "--name", "job", "--project", "other"))
    vitro(*shell("grep edited notes", "--name", "job", "--memory", "256m", "--cpus", "64"))


@pytest.mark.persistent
@pytest.mark.host_paths
@pytest.mark.kept_on("docker")
def test_resume_adds_hosts_and_tools_for_good(vitro, shell, notes, api):
    tool = notes.parent.parent / "late"
    tool.write_text(f"#!/bin/sh\nwget -qO- {api.url} && cat notes\n")
    tool.chmod(0o755)
    vitro(*shell(EDIT, "--name", "job"))
    for flags in (["--tool", tool, "--allow-host", api.url.removeprefix("http://")], []):
        assert vitro(*shell("late", "--name", "job", *flags)).out == "first\nedited\n"
    assert len(api.keys) == 2


@pytest.mark.persistent
def test_ignored_file_is_named_and_kept_if_it_is_all_the_work(vitro, shell, work):
    (work / ".gitignore").write_text("out\n")
    assert "by Git: out\n" in vitro(*shell("mkdir out; echo >out/a", "--apply", "always")).err
    vitro("apply", *states(vitro), "out")
    assert (work / "out/a").exists()


@pytest.mark.persistent
def test_work_in_a_snapshot_outlasts_an_apply(vitro, shell, notes):
    running = vitro.spawn(*shell(f"echo >idea; echo ready; read x; rm idea; {EDIT}",
                                 "--apply", "always"), stdin=subprocess.PIPE)
    running.stdout.until(b"ready")
    vitro("snapshot", "create", *states(vitro))
    running.finish()
    assert notes.read_text() == "first\nedited\n" and len(states(vitro)) == 1


@pytest.mark.persistent
@pytest.mark.parametrize("keys, text, kept", [
    (b"a\r", "first\nedited\n", 0), (b"x\x7fKeep\r", "first\n", 1), (b"d\r", "first\n", 0),
    (b"\x03", "first\n", 1),
], ids=["apply", "keep", "discard", "ctrl-c"])
def test_answer_at_a_terminal_decides(vitro, shell, notes, terminal, keys, text, kept):
    settings = terminal.settings()
    running = terminal.attach(vitro, *shell(f"test -t 0 && {EDIT}"))
    terminal.screen.until(QUESTION)
    terminal.type(keys)
    running.finish()
    assert (notes.read_text(), len(states(vitro))) == (text, kept)
    assert terminal.settings() == settings


def test_only_a_word_typed_after_the_question_answers_it(vitro, shell, notes, terminal):
    script = r"printf '\033[8mnew\n' >$(printf 'a\033[2J'); printf '\033[8mready'; read x"
    running = terminal.attach(vitro, *shell(script), env={"PAGER": "cat", "VITRO_PAGER": "cat"})
    terminal.screen.until(b"ready")
    terminal.type(b"\r" + b"a\r" * 5000)
    shown = terminal.screen.until(QUESTION)
    assert b"\033[m" in shown and b"\033[2J" not in shown
    # A late reply, whose text tries to erase its own start.
    terminal.type(b"\033]l\x15\x7f\x7f\x7f\ra\r\033\\")
    terminal.screen.until(QUESTION)
    terminal.type(b"v\r")
    shown = terminal.screen.until(QUESTION)
    assert b"[8mnew" in shown and b"\033[8m" not in shown
    terminal.type(b"d\r")
    running.finish()
    assert list(notes.parent.iterdir()) == [notes]


@pytest.mark.host_paths
@pytest.mark.tools
@pytest.mark.kept_on("docker")
def test_key_reaches_its_api_but_not_the_agent(vitro, profile, api, work):
    program = work.parent / "my-agent"
    program.write_text("#!/bin/sh\ncurl -sH \"X-Key: $MY_KEY\" $MY_URL; curl -s refused.test\n"
                       "echo \"$@\"; env; cat ~/.my/*\n")
    program.chmod(0o755)
    path = profile(program=str(program), arguments=["--yes"], headless_arguments=["once"],
                   keys=["OTHER_KEY", "MY_KEY"], base_url="https://api.test",
                   base_url_variable="MY_URL", env={"SET": "1", "PASSED": None, "OWN": "1"},
                   files={".my/a": {"${PWD}": "${MY_KEY: -4}"}, ".my/b": ["${KEY_VARIABLE} ${"]},
                   limits={"memory": "300m", "pids-limit": 99})
    env = {"MY_KEY": KEY, "MY_URL": api.url, "PASSED": "2"}
    flags = ("--name", "job", "-e", "MY_KEY", "-e", f"COPY={KEY}", "-e", "OWN=3", "-m", "400m")
    report = vitro.report("agent", *flags, path, "--", "task", env=env)
    said = report["result"]["stdout"]
    lines = said.splitlines()
    placeholder = next(line for line in lines if line.startswith("MY_KEY="))
    assert api.keys == [KEY] and KEY not in said
    assert report["refused_hosts"] == ["refused.test"]
    assert {"--yes once task", "SET=1", "PASSED=2", "OWN=3", "MY_KEY ${",
            f'  "{work}": "{placeholder[-4:]}"'} <= set(lines)
    limits = report["result"]["limits"]
    assert (limits["memory"]["value"], limits["pids"]["value"]) == (400 << 20, 99)
    assert "MY_URL" in vitro.error_text("agent", "--name", "job", path,
                                        env={**env, "MY_URL": "http://127.0.0.1:1"})
    done = vitro("agent", "--name", "job", path, "--", "once", env=env)
    assert done.out.startswith("--yes once\n") and "refused hosts: refused.test\n" in done.err


@pytest.mark.host_paths
@pytest.mark.tools
def test_program_may_be_named_from_the_home_directory(vitro, profile, work):
    program = work.parent / "mine"
    program.write_text("#!/bin/sh\necho ran\n")
    program.chmod(0o755)
    assert vitro("agent", profile(program="~/mine"), env={"HOME": str(work.parent)}).out == "ran\n"


@pytest.mark.any_engine
def test_missing_key_or_program_gets_the_fix(vitro, work):
    home = work.parent / "home"
    (home / ".claude").mkdir(parents=True)
    alone = vitro.under("env", "-i", f"HOME={home}", f"PATH={home}", f"VITRO_HOME={vitro.home}")
    assert "export ANTHROPIC_API_KEY" in alone.error_text("agent", "claude")
    (home / ".claude/.credentials.json").write_text("{}")
    said = alone.error_text("agent", "claude")
    assert "your own login" in said and "claude setup-token" in said
    keyed = alone.under(f"OPENAI_API_KEY={KEY}")
    assert "npm install -g @openai/codex" in keyed.error_text("agent", "codex")
    for url, cause in (("http://api.test", "encryption"), ("api.test", "not an http")):
        assert cause in keyed.under(f"OPENAI_BASE_URL={url}").error_text("agent", "codex")


@pytest.mark.any_engine
def test_profile_in_the_project_is_loaded_only_by_its_path(vitro, busybox, work):
    text = '\ufeff{"program": "echo",\r\n "arguments": ["mine"]}\r\n'
    for name in ("shell", "shell.json", "own"):
        (work / name).write_bytes(text.encode())
    assert vitro("agent", *busybox, "shell").out == ""
    assert "no profile 'own'" in vitro.error_text("agent", *busybox, "own")
    assert vitro("agent", *busybox, "./own").out == "mine\n"


@pytest.mark.any_engine
@pytest.mark.parametrize("members, cause", [
    ({"argument": []}, '"argument" is not a key'), ({"hosts": "a.test"}, '"hosts" must be'),
    ({"keys": ["A"]}, "base_url"), ({"limits": {"memory": "lots"}}, "lots"),
    ({"limits": {"pids": 1}}, "pids-limit"), ({"env": {"A": 1}}, '"env" must be'),
], ids=str)
def test_mistake_in_a_profile_is_named(vitro, profile, members, cause):
    said = vitro.error_text("agent", profile(**members))
    assert "profile.json: " in said and cause in said


@pytest.mark.any_engine
def test_apply_takes_only_a_choice_that_can_work(vitro):
    assert "ask, always or never" in vitro.error_text("agent", "--apply", "yes", "shell")
    assert "terminal" in vitro.error_text("agent", "--apply", "ask", "shell")


@pytest.mark.any_engine
def test_shipped_profiles_fit_the_schema():
    for name in ("claude", "codex", "shell"):
        Draft202012Validator(schemas.published("agent-profile")).validate(
            json.loads((PROJECT / f"data/agent/{name}.json").read_text()))
