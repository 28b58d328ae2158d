"""What it costs to run /bin/true."""

import os
from collections.abc import Iterator

from . import turns
from .figures import Figure, duration
from .workspace import BenchError, Command, Workspace, program

ROUNDS = 300


def bubblewrap(workspace: Workspace) -> Command:
    """The arguments that precede a program."""
    return [program("bwrap"), "--unshare-all", "--ro-bind", workspace.busybox, "/",
            "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]


def bubblewrap_loops(workspace: Workspace, count: int) -> Command:
    """Runs /bin/true `count` times, in two loops at once."""
    return ["sh", "-ec", f'loop() {{ for i in $(seq {count // 2}); do "$@"; done; }}; '
            'loop "$@" & loop "$@"; wait $!', "sh", *bubblewrap(workspace), "/bin/true"]


def start(workspace: Workspace) -> Iterator[Figure]:
    """a fresh sandbox, against bubblewrap"""
    bwrap, on_busybox, on_host = turns.of_commands(
        workspace, ROUNDS,
        [*bubblewrap(workspace), "/bin/true"],
        [workspace.vitro, "run", "--rootfs", workspace.busybox, "/bin/true"],
        [workspace.vitro, "run", "/bin/true"], pause=0.03)
    yield duration("run /bin/true, busybox root", on_busybox, "bwrap", bwrap, at_most=0.9)
    yield duration("run /bin/true, host image", on_host, "bwrap", bwrap, at_most=1.1)


def rootless(workspace: Workspace) -> Iterator[Figure]:
    """the same for a user who logged in, and without the scope and the subuids that one gets"""
    if os.geteuid() == 0 or "XDG_RUNTIME_DIR" not in os.environ:
        raise BenchError("needs a user's login, as in the guest")
    env = program("env")
    run: Command = [workspace.vitro, "run", "--rootfs", workspace.busybox, "/bin/true"]
    # A directory of the user's own with no systemd in it.
    no_scope = f"XDG_RUNTIME_DIR={workspace.busybox}"
    bwrap, whole, unscoped, one_id = turns.of_commands(
        workspace, ROUNDS // 10,
        [env, *bubblewrap(workspace), "/bin/true"],
        [env, *run],
        [env, no_scope, *run],
        [env, no_scope, program("setpriv"), "--no-new-privs", *run], pause=0.3)
    for name, seconds in (("as a user", whole), ("with no scope", unscoped),
                          ("with no scope and one id", one_id)):
        yield duration(f"run /bin/true, {name}", seconds, "bwrap", bwrap, at_most=0.9)


def command_exec(workspace: Workspace) -> Iterator[Figure]:
    """vitro exec, against nsenter into the same sandbox"""
    sandbox = workspace.start_sandbox()
    # Without root, nsenter may not be allowed to change its groups.
    credentials = ["--preserve-credentials"] if os.geteuid() else []
    nsenter, vitro = turns.of_commands(
        workspace, ROUNDS,
        [program("nsenter"), "--target", str(workspace.pid_of(sandbox)), "--all", *credentials,
         "/bin/true"],
        [workspace.vitro, "exec", sandbox, "/bin/true"])
    yield duration("exec /bin/true", vitro, "nsenter", nsenter, at_most=1)


def library_exec(workspace: Workspace) -> Iterator[Figure]:
    """vitro_sandbox_exec(), against posix_spawn and wait of the same program"""
    bare, vitro = turns.of_driver([workspace.build / "bench/library-turns", str(ROUNDS * 3),
                                   workspace.busybox / "bin/true", workspace.start_sandbox(),
                                   "/bin/true"])
    yield duration("exec /bin/true, through the library", vitro, "posix_spawn", bare, at_most=1.5)
