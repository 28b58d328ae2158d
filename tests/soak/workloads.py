"""Programs whose whole behaviour is known beforehand. All that they use is bounded."""

import signal
from dataclasses import dataclass

MEMORY = "32m"
# It outlasts the soak, so one that a sandbox lets go is still there to be found.
SLEEPER = "sleep 86400"
# The exit code of a workload whose files are not as it wrote them. No other has it.
LOST_FILES = 255


@dataclass
class Workload:
    argv: list
    outcome: str = "exited"
    exit_code: int | None = 0
    signals: tuple = (None,)
    stdin: bytes = b""
    stdout: bytes = b""
    stderr: bytes = b""
    timeout: str = "0"
    oom_kills: bool = False


def shell(script, **expected):
    return Workload(["sh", "-c", script], **expected)


def some_bytes(rng, most):
    """Often of a size at which a pipe, a frame or a window is just full."""
    edge = (1 << rng.randrange(12, 22)) + rng.choice((-1, 0, 1))
    return rng.randbytes(min(most, rng.choice((0, rng.randrange(5000), edge, edge))))


def exits(rng, _):
    word = rng.randbytes(8).hex()
    code = rng.choice((0, 0, 1, 124, 125, 126, 127, 137, 139, rng.randrange(LOST_FILES)))
    return shell(f"echo out {word}; echo err {word} >&2; exit {code}", exit_code=code,
                 stdout=f"out {word}\n".encode(), stderr=f"err {word}\n".encode())


def dies(rng, _):
    name = rng.choice(("KILL", "TERM", "SEGV", "ABRT", "HUP", "USR1"))
    return shell(f"ulimit -c 0; echo last words; kill -{name} $$", outcome="signaled",
                 exit_code=None, signals=(signal.Signals[f"SIG{name}"],), stdout=b"last words\n")


def echoes(rng, most):
    data = some_bytes(rng, most)
    return rng.choice((shell("cat", stdin=data, stdout=data),
                       shell("cat >&2", stdin=data, stderr=data),
                       shell("cat >kept; cat kept >&2 & cat kept; wait", stdin=data, stdout=data,
                             stderr=data)))


def times_out(rng, _):
    stubborn = "trap '' TERM; " * (rng.random() < 0.2)
    return shell(f"{stubborn}setsid {SLEEPER} & echo waiting; exec {SLEEPER}",
                 outcome="timeout", exit_code=None, signals=(signal.SIGTERM, signal.SIGKILL),
                 stdout=b"waiting\n", timeout=f"{rng.randrange(1, 300)}ms")


def exceeds_memory(rng, _):
    allocate = "guest alloc 96 hold"
    if rng.random() < 0.5:
        return shell(f"exec {allocate}", outcome="oom", exit_code=None, signals=(signal.SIGKILL,),
                     oom_kills=True)
    return shell(f"exec 2>/dev/null; {allocate}; echo $?; exit 137", exit_code=137, stdout=b"137\n",
                 oom_kills=True)


def leaves_children(*_):
    return shell(f"(setsid {SLEEPER} &); {SLEEPER} & echo left", stdout=b"left\n")


def never_starts(rng, _):
    program, outcome = rng.choice((("/absent", "not_found"), ("/srv/note", "not_executable")))
    return Workload([program], outcome=outcome, exit_code=None)


WEIGHTS = {exits: 6, dies: 3, echoes: 6, times_out: 2, exceeds_memory: 1, leaves_children: 2,
           never_starts: 1}


def _checking_files(script, word, pause):
    """`script`, with a file that is written first, and checked before it and when its shell exits.

    An overlay goes on showing a file that was deleted under it, but cannot make another, so the
    check makes one too. It starts no process, which a timeout could kill ahead of the shell.
    """
    return f"""check() {{
        read -r kept <{word} && read -r note </srv/note && : >{word}.$1 &&
            [ "$kept, $note" = "{word}, from the image" ] || exit {LOST_FILES}
    }}; echo {word} >{word}; {pause}check before; trap 'check after' EXIT; {script}"""


def choose(rng, most_bytes, waits=False):
    """With `waits`, it does nothing but write a file until its input has ended."""
    workload = rng.choices(list(WEIGHTS), WEIGHTS.values())[0](rng, most_bytes)
    if workload.argv[0] == "sh":
        pause = "read -r _; " if waits and not workload.stdin else ""
        workload.argv[2] = _checking_files(workload.argv[2], rng.randbytes(8).hex(), pause)
    return workload
