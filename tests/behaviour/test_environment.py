"""The program's variables, working directory and user."""

import pytest

pytestmark = pytest.mark.trimmed_on("podman", "guest")

DEFAULTS = {"PATH", "HOME", "HOSTNAME"}


def variables(launcher, *flags, **options):
    listing = launcher.output(["cat", "/proc/self/environ"], *flags, **options)
    return dict(entry.split("=", 1) for entry in listing.split("\0")[:-1])


def from_file(launcher, content, *flags, **options):
    (launcher.vitro.cwd / "app.env").write_bytes(content)
    found = variables(launcher, "--env-file", "app.env", *flags, **options)
    return {name: value for name, value in found.items() if name not in DEFAULTS}


@pytest.mark.kept_on("podman")
def test_nothing_of_the_callers_environment_goes_in(launch):
    found = variables(launch, env={"TOKEN": "private", "TERM": "xterm", "LANG": "C.UTF-8"})
    assert set(found) == DEFAULTS
    assert found["HOME"] == "/root"


def test_e_sets_a_variable_or_takes_the_callers(launch):
    found = variables(launch, "-e", "A=first", "-e", "A=b=c d", "-e", "EMPTY=", "-e", "MINE",
                      "-e", "UNSET_HERE", "--env=HOME=/srv", env={"MINE": "line\nbreak"})
    del found["PATH"], found["HOSTNAME"]
    assert found == {"A": "b=c d", "EMPTY": "", "MINE": "line\nbreak", "HOME": "/srv"}


def test_program_is_found_on_its_own_path_not_the_callers(shared):
    assert shared.result(["true"], "-e", "PATH=/srv")["outcome"] == "not_found"


def test_loader_variables_reach_only_the_program(launch):
    done = launch("echo $LD_PRELOAD", "-e", "LD_PRELOAD=/absent.so")
    assert (done.out, done.err) == ("/absent.so\n", "")


ENV_FILES = {
    "crlf": (b"A=1\r\n\r\nB='2'\r\n", {"A": "1", "B": "2"}),
    "bom": (b"\xef\xbb\xbfA=1\n", {"A": "1"}),
    "export": (b"export A=1\nexport  B=\"2\"\nexported=3\n", {"A": "1", "B": "2", "exported": "3"}),
    "quotes": (b"A=\"two words\"\nB='say \"hi\"'\nC=\"\"\nD=it's\n",
               {"A": "two words", "B": 'say "hi"', "C": "", "D": "it's"}),
    "comments": (b"# note\n  # indented\nA=\"1\" # why\nB=x#y\nC='a # b'\n",
                 {"A": "1", "B": "x#y", "C": "a # b"}),
    "blank lines": (b"\n \t\n  A=1\n\n", {"A": "1"}),
    "no last newline": (b"A=1\nB=2", {"A": "1", "B": "2"}),
    "no expansion": (b"A=$HOME\nB='$(id)'\nC=a=b\n", {"A": "$HOME", "B": "$(id)", "C": "a=b"}),
    "several lines": (b'KEY="first\nsecond"\nB=2\n', {"KEY": "first\nsecond", "B": "2"}),
    "repeated name": (b"A=1\nA=2\n", {"A": "2"}),
    "accents": ("A=café\n".encode(), {"A": "café"}),
    "empty": (b"", {}),
}


@pytest.mark.trimmed_on("docker", "guest")
@pytest.mark.parametrize("style", ENV_FILES)
def test_env_file_works_as_people_save_it(shared, style):
    content, expected = ENV_FILES[style]
    assert from_file(shared, content) == expected


@pytest.mark.trimmed_on("docker", "guest")
def test_bare_name_in_an_env_file_takes_the_callers_value(run):
    assert from_file(run, b"MINE\nUNSET_HERE\n", env={"MINE": "1"}) == {"MINE": "1"}


@pytest.mark.trimmed_on("docker", "guest")
def test_e_overrides_an_env_file(shared):
    assert from_file(shared, b"A=file\n", "-e", "A=flag") == {"A": "flag"}


@pytest.mark.trimmed_on("docker", "guest")
def test_env_file_may_be_a_pipe(shared):
    assert variables(shared, "-n", "--env-file", "/dev/stdin", input=b"A=1\n")["A"] == "1"


@pytest.mark.trimmed_on("docker", "guest")
def test_start_takes_an_env_file(start, work):
    (work / "app.env").write_text("A=1\n")
    assert variables(start("--env-file", "app.env"))["A"] == "1"


@pytest.mark.trimmed_on("docker", "guest")
@pytest.mark.parametrize("line", [b"not a variable", b"=value", b'A="never closed', b"A=a\0b"])
def test_bad_line_in_an_env_file_is_located(run, work, line):
    (work / "app.env").write_bytes(b"GOOD=1\n\n" + line + b"\n")
    error = run.error("true", "--env-file", "app.env")
    assert error["kind"] == "bad_input"
    assert "app.env" in error["message"] and "3" in error["message"]


@pytest.mark.trimmed_on("docker", "guest")
def test_directory_is_not_an_env_file(run, work):
    (work / ".env").mkdir()
    assert ".env" in run.error_text("true", "--env-file", ".env")


@pytest.mark.trimmed_on("docker", "guest")
def test_enormous_env_file_is_too_large(run, work):
    with open(work / "app.env", "wb") as file:
        file.truncate(64 << 20)
    assert run.error("true", "--env-file", "app.env")["kind"] in ("too_large", "bad_input")


def test_defaults_are_root_in_an_empty_work_directory(run):
    strict = run.vitro.under("sh", "-c", 'umask 077; exec "$@"', "sh")
    done = strict(*run.args("pwd; id -u; id -g; umask; ls -A"))
    assert done.out.split() == ["/sandbox", "0", "0", "0022"]


def test_run_makes_a_missing_work_directory(run):
    assert run.output("touch file && pwd", "-w", "/a/b c") == "/a/b c\n"


def test_work_directory_that_is_a_file_is_named(run):
    assert "/srv/note" in run.error_text("true", "-w", "/srv/note")


@pytest.mark.parametrize("user, ids", [
    ("alice", "1000 1000"), ("alice:staff", "1000 50"), ("1234:4321", "1234 4321"),
])
def test_user_is_a_name_in_the_image_or_a_number(launch, user, ids):
    assert launch.lines("echo $(id -u) $(id -g) >/dev/stdout", "--user", user) == [ids]


def test_user_can_write_to_home_tmp_and_the_work_directory_only(run):
    script = "touch ~/a /tmp/b c && ! touch /etc/d && echo $HOME"
    assert run.output(script, "--user", "alice") == "/home/alice\n"


def test_unknown_user_is_named(launch):
    assert "mallory" in launch.error_text("true", "--user", "mallory")
