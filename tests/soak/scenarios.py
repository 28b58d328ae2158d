"""What one run of the soak does."""

import base64
import json
from contextlib import suppress

from support import trees

from . import checks, workloads
from .checks import parse, require
from .trial import Interrupted

MOST_STREAMED = 2 << 20
MOST_CAPTURED = 200_000


def sandbox_flags(trial):
    return ["--rootfs", trial.setup.root, "--memory", workloads.MEMORY]


def _check(trial, workload, result, *streams_and_status):
    if trial.is_disturbed() and checks.was_stopped(result):
        checks.check_streams(workload, *streams_and_status[:2], may_be_cut=True)
        raise Interrupted
    checks.check_result(workload, result, *streams_and_status)


def _check_captured(trial, workload, result, status=None):
    _check(trial, workload, result, checks.captured(result, "stdout"),
           checks.captured(result, "stderr"), status)


def capture(trial, verb, place):
    workload = workloads.choose(trial.rng, MOST_CAPTURED, waits=trial.is_next_call_hit())
    done = trial.call(verb, "--json", "--timeout", workload.timeout, *place, "--", *workload.argv,
                      input=workload.stdin)
    if done.status < 0 or "error" in (result := parse(done.stdout)):
        trial.abort(done)
    _check_captured(trial, workload, result, done.status)


def stream(trial, verb, place):
    workload = workloads.choose(trial.rng, MOST_STREAMED, waits=trial.is_next_call_hit())
    file = trial.directory / f"result-{trial.calls}"
    done = trial.call(verb, "--result", file, "--timeout", workload.timeout, *place, "--",
                      *workload.argv, input=workload.stdin)
    stderr = checks.without_vitro_message(done.stderr)
    if done.status < 0 or not file.exists() or "error" in (result := parse(file.read_bytes())):
        checks.check_streams(workload, done.stdout, stderr, may_be_cut=True)
        trial.abort(done)
    _check(trial, workload, result, done.stdout, stderr, done.status)


def _make_tree(trial):
    tree = {f"{directory}file-{number}": workloads.some_bytes(trial.rng, 300_000)
            for directory in ("", "deep/er/") for number in range(trial.rng.randrange(1, 4))}
    trees.make(trial.directory / "in", tree)


def _check_tree(trial, name):
    require(trees.read(trial.directory / name) == trees.read(trial.directory / "in"),
            f"the copy `{name}` differs from its source")


def run(trial):
    trial.rng.choice((capture, stream))(trial, "run", sandbox_flags(trial))


def run_with_copies(trial):
    _make_tree(trial)
    done = trial.call("run", *sandbox_flags(trial), "--timeout=0", "--copy=in:/in", "--json",
                      "--copy-out=/moved:out", "--", "cp", "-r", "/in", "/moved")
    if done.status < 0 or "error" in (result := parse(done.stdout)) or "copy_error" in result:
        trial.abort(done)
    _check_captured(trial, workloads.Workload(["cp"]), result, done.status)
    _check_tree(trial, "out")


def batch(trial):
    jobs = [workloads.choose(trial.rng, MOST_CAPTURED) for _ in range(trial.rng.randrange(2, 6))]
    lines = [json.dumps({"id": number, "argv": job.argv, "timeout": job.timeout,
                         "stdin_base64": base64.b64encode(job.stdin).decode()})
             for number, job in enumerate(jobs)]
    done = trial.call("batch", "-j2", *sandbox_flags(trial), "-", input="\n".join(lines).encode())
    records = [parse(line) for line in done.stdout.split(b"\n")[:-1]]
    is_whole = True
    for record in records:
        try:
            if "error" in record:
                require(trial.is_disturbed(), f"a job failed: {record}")
                raise Interrupted
            _check_captured(trial, jobs[record["id"]], record)
        except Interrupted:
            is_whole = False
    if done.status not in (0, 1):
        trial.abort(done)
    require(sorted(record["id"] for record in records) == list(range(len(jobs))),
            "a job has no record, or two")
    require(done.status == any(record.get("exit_code") != 0 for record in records),
            f"the batch has the status {done.status}")
    if not is_whole:
        raise Interrupted


def _inspect(trial, name, state):
    trial.sandbox = parse(trial.succeed("inspect", "--json", name).stdout)
    require(trial.sandbox["state"] == state or (state == "running" and trial.is_disturbed()),
            f"the sandbox is not {state}: {trial.sandbox}")


def _live(trial, name):
    _make_tree(trial)
    trial.succeed("start", "--name", name, *sandbox_flags(trial))
    _inspect(trial, name, "running")
    trial.succeed("cp", "in", f"{name}:/in")
    for _ in range(trial.rng.randrange(1, 5)):
        trial.rng.choice((capture, stream))(trial, "exec", [name])
    if trial.rng.random() < 0.5:
        trial.succeed("stop", name)
        _inspect(trial, name, "stopped")
        if trial.rng.random() < 0.5:
            trial.succeed("restart", name)
            _inspect(trial, name, "running")
    trial.succeed("cp", f"{name}:/in", "out")
    _check_tree(trial, "out")
    trial.succeed("rm", name)


def persistent(trial):
    name = trial.directory.name
    trial.calls_before_kill = trial.rng.randrange(8)
    try:
        _live(trial, name)
    except BaseException:
        trial.victim = None
        done = trial.call("rm", "--json", name)
        if done.status != 0 and parse(done.stdout)["error"]["kind"] != "no_such_sandbox":
            # Only a daemon that is away can keep a sandbox from being removed.
            require(trial.engine == "docker", f"rm failed: {done.err}")
            with suppress(Interrupted):
                trial.abort(done)
        raise


WEIGHTS = {run: 15, run_with_copies: 2, batch: 1, persistent: 2}


def choose(rng):
    return rng.choices(list(WEIGHTS), WEIGHTS.values())[0]
