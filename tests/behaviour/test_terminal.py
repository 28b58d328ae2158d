"""-i and -t, from a terminal."""

import os
import signal

import pytest

from support.timing import DEADLINE

pytestmark = pytest.mark.trimmed_on("docker", "guest")


def attach(terminal, launcher, program, *flags, **options):
    return terminal.attach(launcher.vitro, *launcher.args(program, *flags), **options)


def test_terminal_is_not_read_without_i(shared, terminal):
    terminal.type(b"typed\n")
    assert "<0>" in terminal.show(shared.vitro, *shared.args("echo \"<$(wc -c)>\""))
    assert os.read(terminal.slave, 100) == b"typed\n"


@pytest.mark.kept_on("docker")
def test_i_forwards_a_terminal_without_handing_it_over(launch, terminal):
    script = "[ -t 0 -o -t 1 -o -t 2 ] || (: </dev/tty) 2>&- || tr a-z A-Z"
    running = attach(terminal, launch, script, "-i")
    terminal.type(b"typed\n\x04")
    terminal.screen.until(b"TYPED")
    running.finish()


def test_ctrl_c_ends_a_command_that_has_no_terminal(launch, terminal, marker):
    running = attach(terminal, launch, marker.argv)
    marker.wait_for()
    terminal.type(b"\x03")
    assert running.finish(status=None).status in (130, -signal.SIGINT)
    marker.wait_until_gone()


@pytest.mark.kept_on("docker")
def test_t_gives_a_terminal_made_inside_of_the_callers_size(launch, terminal):
    terminal.resize(31, 97)
    script = "[ -t 0 -a -t 1 -a -t 2 ] && stty size </dev/tty && stat -L -c %d $(tty); echo $TERM"
    size, device, term = terminal.show(launch.vitro, *launch.args(script, "-it")).splitlines()
    assert size == "31 97" and term
    assert int(device) != os.fstat(terminal.slave).st_dev


def test_t_works_without_a_terminal_outside(launch):
    done = launch("[ -t 1 ] && echo out && echo err >&2; exit 3", "-t", status=3)
    assert (done.stdout, done.stderr) == (b"out\r\nerr\r\n", b"")


def test_t_loses_no_output_at_the_end(shared):
    assert shared.output(["seq", "5000"], "-t").split() == [str(n) for n in range(1, 5001)]


@pytest.mark.kept_on("guest")
def test_terminal_is_usable_by_another_user(shared):
    assert shared.output("echo mine >$(tty)", "-t", "--user", "alice") == "mine\r\n"


def test_resize_reaches_the_program(launch, terminal):
    script = "trap 'stty size; exit' WINCH; echo ready; while :; do sleep .05; done"
    running = attach(terminal, launch, script, "-it")
    terminal.screen.until(b"ready")
    terminal.resize(50, 132)
    terminal.screen.until(b"50 132")
    running.finish()


def test_shell_has_job_control(launch, terminal, marker):
    running = attach(terminal, launch, ["sh"], "-it", "-e", "PS1=prompt>")

    def press(key, answer):
        terminal.type(key)
        terminal.screen.until(answer)
        terminal.screen.until(b"prompt>")

    terminal.screen.until(b"prompt>")
    terminal.type(f"{marker}\r".encode())
    marker.wait_for()
    press(b"\x1a", b"Stopped")
    terminal.type(b"kill -9 %1\r")
    marker.wait_until_gone()
    terminal.type(f"{marker}\r".encode())
    marker.wait_for()
    press(b"\x03", b"^C")
    assert not marker.pids()
    terminal.type(b"exit 7\r")
    running.finish(status=7)


@pytest.mark.parametrize("ending", ["exit", "signal", "timeout"])
def test_callers_terminal_is_raw_meanwhile_and_restored_after(shared, terminal, ending):
    before = terminal.settings()
    flags = ["--timeout", DEADLINE] if ending == "timeout" else []
    running = attach(terminal, shared, "echo ready; read line", "-it", *flags)
    if ending != "timeout":
        terminal.screen.until(b"ready")
        assert terminal.settings() != before
    if ending == "exit":
        terminal.type(b"\r")
    if ending == "signal":
        running.signal(signal.SIGTERM)
    running.finish(status={"exit": 0, "signal": None, "timeout": 124}[ending])
    assert terminal.settings() == before


def test_callers_terminal_is_restored_when_the_program_cannot_start(launch, terminal):
    before = terminal.settings()
    assert "/nope" in terminal.show(launch.vitro, *launch.args(["/nope"], "-it"), status=127)
    assert terminal.settings() == before
