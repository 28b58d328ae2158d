"""A --secret reaches the program, and nothing that vitro captures, stores or reports."""

import base64
import secrets

import pytest

from support import leaks

pytestmark = pytest.mark.trimmed_on("docker", "guest")


@pytest.fixture
def value(monkeypatch):
    """The caller's $TOKEN."""
    token = f"s3cr3t{secrets.token_hex(12)}"
    monkeypatch.setenv("TOKEN", token)
    return token


@pytest.mark.kept_on("docker")
def test_streamed_output_is_exact_and_the_result_file_is_masked(launch, work, value):
    assert launch.output("echo $TOKEN", "--secret", "TOKEN", "--result", "r.json") == value + "\n"
    assert value not in (work / "r.json").read_text()


def test_captured_streams_and_argv_are_masked(launch, value):
    script = 'echo "a $TOKEN$TOKEN b"; echo $TOKEN >&2'
    result = launch.result(["sh", "-c", script, f"--key={value}"], "--secret", "TOKEN")
    assert (result["stdout"], result["stderr"]) == ("a ****** b\n", "***\n")
    assert result["argv"][-1] == "--key=***"


def test_secret_written_in_pieces_is_masked(shared, value):
    script = "printf ${TOKEN:0:9}; sleep 0.1; printf ${TOKEN:9}"
    assert shared.result(script, "--secret", "TOKEN")["stdout"] == "***"


def test_cut_exposes_no_part_of_a_secret(shared, value):
    script = "printf %030d%s%01000d%s%030d 0 $TOKEN 0 $TOKEN 0"
    result = shared.result(script, "--secret", "TOKEN", "--max-output", "100")
    assert result["stdout_truncated"] and set(result["stdout"]) <= {"0", "*"}


def test_base64_is_masked_too(shared, value):
    result = shared.result(r"printf '\377%s' $TOKEN", "--secret", "TOKEN")
    assert base64.b64decode(result["stdout_base64"]) == b"\377***"


def test_messages_are_masked(shared, value):
    done = shared([f"/{value}"], "--secret", "TOKEN", "--json", status=127)
    assert "/***" in done.out and value not in done.out + done.err


def test_secret_that_the_caller_lacks_is_an_error(run):
    assert "UNSET_HERE" in run.error_text("true", "--secret", "UNSET_HERE")


def test_secret_is_in_no_command_line_on_the_host(run, marker, value):
    running = run.spawn(marker.argv, "--secret", "TOKEN")
    marker.wait_for()
    assert not [line for line in leaks.command_lines().values() if value in line]
    running.process.terminate()
    running.finish(status=None)


@pytest.mark.kept_on("docker")
def test_sandboxs_secret_is_masked_in_every_report_and_never_stored(vitro, start, value):
    sandbox = start("--secret", "TOKEN", program='echo "key $TOKEN."; guest idle $TOKEN')
    sandbox.wait_for_log("key ***.")
    other_env = {"TOKEN": "another"}
    assert sandbox.output("echo $TOKEN", env=other_env) == value + "\n"
    assert sandbox.result("echo $TOKEN", env=other_env)["stdout"] == "***\n"
    assert value not in str([sandbox.top(), sandbox.inspect()])
    search = vitro.tool("grep", "-rlsF", "-D", "skip", value, vitro.home, status=None)
    assert search.out == ""


def test_secret_of_several_lines_is_masked_under_t(shared):
    key = {"KEY": "first-line\nsecond-line"}
    result = shared.result('echo "<$KEY>"', "-t", "--secret", "KEY", env=key)
    assert result["stdout"] == "<***>\r\n"


def test_secret_of_an_exec_is_masked_in_a_later_top(sandbox):
    script = "guest idle $TOKEN & until pidof guest; do :; done"
    sandbox(script, "--secret", "TOKEN", env={"TOKEN": "s3cr3t-of-one-exec"})
    assert [row["argv"] for row in sandbox.top()] == [["guest", "idle", "***"]]


AWKWARD = "Zq1\"Zq2'Zq3\\Zq4/Zq5<&>Zq6 éZq7😀+%41$Zq8\tZq9"
KEY_LINES = [base64.b64encode(bytes(range(i, i + 48))).decode() for i in range(0, 150, 50)]
KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----", ""])


@pytest.mark.parametrize("ending", ["\n", "\r\n", " "])
def test_secret_is_masked_when_printed_trimmed(shared, ending):
    result = shared.result(r"echo \<$(echo $TOKEN | tr -d '\r')\>", "--secret", "TOKEN",
                           env={"TOKEN": "s3cr3t" + ending})
    assert result["stdout"] == "<***>\n"


def test_each_line_of_a_secret_is_masked(shared):
    result = shared.result('echo "$KEY" | sed -n "4p;2s/^/> /p"; echo "{}"', "--secret", "KEY",
                           "--secret", "JSON", env={"KEY": KEY, "JSON": '{\n"a": 1\n}'})
    assert result["stdout"] == "> ***\n***\n{}\n"


@pytest.mark.any_engine
@pytest.mark.parametrize("secret, printed, shown", [
    ("DB_USER=app\nDB_PASSWORD=hunter\n", "app hunter", "app ***"),
    ("[default]\naws_secret_access_key = wJalr/K7\n", "wJalr/K7", "***"),
    ("postgres://app:hunter@db/main", "app hunter db", "app *** db"),
    ('{"user": "app", "pw": "hunter", "pin": 83749201}', "app hunter 83749201", "app *** ***"),
    ("pässwörd99", r"p\xe4ssw\xf6rd99", "***"),
    ("correct horse battery staple and many more words",
     "'correct horse battery staple ' 'and many more words' and", "'*** ' '***' and")])
def test_a_part_of_a_secret_is_masked(shared, secret, printed, shown):
    result = shared.result('printf %s "$TEXT"', "--secret", "TOKEN", "-e", "TEXT",
                           env={"TOKEN": secret, "TEXT": printed})
    assert result["stdout"] == shown


def test_forms_of_a_secret_are_masked_in_logs_top_and_diff_and_not_stored(vitro, start):
    env = {"TOKEN": 's3cr3t"word\n', "KEY": KEY}
    script = r"""touch /$TOKEN
                 echo $TOKEN | sed 's/"/\\"/'; echo "$KEY" | sed -n 3p; echo ready
                 exec guest idle "$0" """
    sandbox = start("--secret", "TOKEN", "--secret", "KEY", env=env,
                    program=["sh", "-c", script, env["TOKEN"].strip()])
    sandbox.wait_for_log("***\n***\nready\n")
    assert "s3cr3t" not in str([sandbox.top(), sandbox.inspect()])
    assert sandbox.changes()["/***"] == "added"
    assert b"s3cr3t" not in (vitro.home / "sandboxes" / sandbox.id / "recipe").read_bytes()


@pytest.mark.persistent
def test_diff_of_a_stopped_sandbox_masks_a_secret_that_the_caller_lacks(vitro, start):
    sandbox = start("--secret", "ONLY_AT_START", env={"ONLY_AT_START": "s3cr3t-of-some-length\n"})
    sandbox("touch /a-$ONLY_AT_START")
    vitro("stop", sandbox.id)
    assert sandbox.changes() == {"/a-***": "added"}


@pytest.mark.persistent
def test_diff_of_a_stopped_sandbox_needs_a_short_secret(vitro, start):
    env = {"ONLY_AT_START": "s3cr3t"}
    sandbox = start("--secret", "ONLY_AT_START", env=env)
    sandbox("touch /$ONLY_AT_START")
    vitro("stop", sandbox.id)
    assert "the secret ONLY_AT_START is not set" in vitro.error_text("diff", sandbox.id)
    assert "/***" in vitro("diff", sandbox.id, env=env).out


@pytest.mark.tools
@pytest.mark.any_engine
def test_secret_is_masked_as_real_programs_escape_it(run_on_host):
    script = r"""
        python3 -c 'if 1:
            import html, json, os, shlex, urllib.parse as url
            s = os.environ["TOKEN"]
            print(json.dumps(s), json.dumps(s, ensure_ascii=False), json.dumps(json.dumps(s)),
                  repr(s), s.encode(), url.quote(s), url.quote_plus(s), html.escape(s),
                  shlex.quote(s), sep="\n")'
        node -e 's = process.env.TOKEN
                 for (form of [JSON.stringify(s), [s], encodeURIComponent(s), encodeURI(s)])
                     console.log(form)'
        bash -c 'printf "%q\n" "$TOKEN"; declare -p TOKEN; exec 2>&1; set -x; : "$TOKEN"'
        export -p | grep TOKEN; env | grep TOKEN; echo $TOKEN"""
    result = run_on_host.result(script, "--secret", "TOKEN", env={"TOKEN": AWKWARD + "\n"})
    lines = result["stdout"].splitlines()
    assert "Zq" not in result["stdout"] and result["stderr"] == ""
    assert sum("***" in line for line in lines) == 19
