"""Pods that are deleted, connections that drop, and clients that die."""

import json
import signal

import pytest

from support import leaks, loopback, schemas
from support.cli import FAILURE
from support.timing import wait_for

pytest_plugins = ["support.cluster_fixtures"]
pytestmark = pytest.mark.cluster

# On cgroup v1 the kernel kills one process. This makes it the supervisor, and so all of them.
WHOLE_OOM = ("echo began; echo 1000 >/proc/1/oom_score_adj; echo 0 >/proc/self/oom_score_adj; "
             "exec dd if=/dev/zero of=/big/file bs=64k count=2000")
WHOLE_OOM_FLAGS = "--memory", "48m", "--tmpfs", "/big:size=128m"


def begin(pod, work, **options):
    running = pod.spawn("echo began; sleep 600", "--timeout=0", "--result", work / "result",
                        **options)
    running.stdout.until(b"began\n")
    return running


def clients_of(namespace):
    return [pid for pid, line in leaks.command_lines().items()
            if "\0exec\0" in line and f"--namespace={namespace.name}\0" in line]


def test_a_deleted_pod_is_an_error(pod, namespace, work):
    running = begin(pod, work)
    namespace("delete", "pods", "--all", "--wait=false")
    assert "the pod was deleted" in running.finish(FAILURE).err


def test_an_evicted_pod_is_an_error(pod, namespace, work):
    running = begin(pod, work)
    name = namespace.list("pods")[0]["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    namespace("create", f"--raw=/api/v1/namespaces/{namespace.name}/pods/{name}/eviction", "-f-",
              input=json.dumps(eviction).encode())
    # An evicted pod is then deleted, and may have gone by the time that vitro looks.
    assert running.finish(FAILURE).err.startswith(("vitro: the pod was evicted",
                                                   "vitro: the pod was deleted"))


@pytest.mark.kept_on("kubernetes")
def test_a_dropped_connection_is_a_transport_error(pod, namespace, marker):
    running = pod.spawn(marker.argv, "--timeout=0", "--json")
    marker.wait_for()
    [client] = clients_of(namespace)
    leaks.kill(client)
    error = schemas.parse("error", running.finish(FAILURE).stdout)["error"]
    assert (error["kind"], error["message"]) == ("transport", "the connection to the pod was cut")
    marker.wait_until_gone()
    assert not namespace.list("pods")


def test_a_workload_that_signals_everything_does_not_end_the_supervisor(pod):
    assert pod.output("[ $PPID = 1 ] && kill -KILL -1 1; sleep 1; grep -c vitro /proc/net/unix; "
                      "echo alive") == "0\nalive\n"


@pytest.mark.kept_on("kubernetes")
def test_an_oom_kill_of_the_whole_container_is_an_outcome_and_is_not_run_again(vitro, pod):
    job = json.dumps({"argv": ["sh", "-c", WHOLE_OOM]}).encode()
    result = schemas.parse("result", vitro("batch", *pod.flags, *WHOLE_OOM_FLAGS, "-j1", "-",
                                           input=job, status=1).stdout)
    assert result["outcome"] == "oom" and "whole sandbox" in result["message"]
    assert result["job"]["attempts"] == 1


@pytest.mark.parametrize("moment", [
    "made", pytest.param("running", marks=pytest.mark.kept_on("kubernetes"))])
def test_a_killed_client_leaves_no_pod(checked_pod, namespace, marker, isolation, moment):
    running = checked_pod.spawn(marker.argv, "--timeout=0")
    if moment == "made":
        wait_for(namespace.sandbox_pods, "the pod")
    else:
        marker.wait_for()
    running.signal(signal.SIGKILL)
    running.finish(-signal.SIGKILL)
    namespace.wait_until_empty()
    checked_pod.vitro("prune")


def test_a_pod_ends_with_its_stream_and_prune_removes_only_such(vitro, pod, namespace, work):
    kept = vitro.start(*pod.flags)
    others = clients_of(namespace)
    running = begin(pod, work)
    [client] = set(clients_of(namespace)) - set(others)
    bridge = int(leaks.status(client)["PPid"])
    running.signal(signal.SIGSTOP)
    for pid in (int(leaks.status(bridge)["PPid"]), bridge):
        leaks.kill(pid)
    running.close()
    wait_for(lambda: namespace.list("pods", "--field-selector=status.phase=Succeeded"),
             "the pod to end by itself")
    assert vitro.report("prune")["leftovers"] >= 1
    assert len(namespace.list("pods")) == 1
    kept(["true"])


def test_a_batch_outlasts_a_node_that_cannot_pull_the_image(vitro, pod, namespace):
    env = namespace.stand_in("""if [ "$1" = create ]; then
            manifest=$(cat)
            case $manifest in *'"kind":"Pod"'*)
                if ! mkdir first 2>/dev/null && mkdir spoiled 2>/dev/null; then
                    manifest=$(printf %s "$manifest" | sed s,localhost/test,localhost/absent,)
                fi
            esac
            printf %s "$manifest" | "$real" "$@"
            exit
        fi""")
    # With a fixed port there are no spares, so the failure is a job's own.
    done = vitro("batch", *pod.flags, "-p", f"{loopback.free_port()}:80", "-j1", "-",
                 input=b'{"argv": ["true"]}\n' * 2, env=env)
    assert (vitro.cwd / "spoiled").exists()
    assert [schemas.parse("result", line)["exit_code"]
            for line in done.stdout.splitlines(keepends=True)] == [0, 0]


@pytest.mark.parametrize("count", [pytest.param(8, marks=pytest.mark.kept_on("kubernetes")), 100])
def test_a_batch_outlasts_a_quota_and_a_deleted_pod(vitro, checked_pod, namespace, marker,
                                                    isolation, count):
    """The job in the middle waits until its pod is deleted. Its next attempt is told to go on."""
    jobs = [{"id": f"job-{n}", "argv": ["sh", "-c", f"ls; touch used; echo $(({n} * {n}))"]}
            for n in range(count)]
    victim = count // 2
    jobs[victim].update(timeout=0, argv=["sh", "-c", f"{marker}; echo {victim * victim}"])
    (vitro.cwd / "jobs").write_text("".join(json.dumps(job) + "\n" for job in jobs))
    namespace.limit_pods(5)
    running = vitro.spawn("batch", *checked_pod.flags, "-j", 8, "jobs", stderr=None)
    lines = []
    while not marker.pids() and len(lines) < victim:
        lines.append(running.stdout.until(b"\n"))
    [first] = marker.wait_for()
    namespace("delete", "pod", namespace.pod_of(first), "--wait=false")
    wait_for(lambda: first not in marker.pids(), "the first attempt to end")
    for _ in range(count - 1 - len(lines)):
        lines.append(running.stdout.until(b"\n"))
    leaks.kill(*marker.wait_for())
    lines += running.finish().stdout.splitlines(keepends=True)
    results = [schemas.parse("result", line) for line in lines]
    assert sorted((r["id"], r["stdout"]) for r in results) == sorted(
        (f"job-{n}", f"{n * n}\n") for n in range(count))
    assert [r["id"] for r in results if r["job"]["attempts"] > 1] == [f"job-{victim}"]
    assert {r["network"]["enforced_by"] for r in results} == {"network_policy"}
    assert not namespace.list("pods")


@pytest.mark.parametrize("field, change", [
    ("hostPID", 's/"restartPolicy"/"hostPID":true,&/'),
    ("env", 's/"imagePullPolicy"/"env":[{"name":"KEY","value":"secret"}],&/'),
    ("volumes", 's/"volumes":./&{"name":"token","secret":{"secretName":"token"}},/'),
    ("containers", 's/"containers":./&{"name":"beside","image":"localhost\\/none"},/')],
    ids=["hostPID", "env", "volumes", "containers"])
def test_a_pod_that_admission_has_widened_is_refused(pod, namespace, field, change):
    """The stand-in changes the manifest on its way, as a webhook would."""
    env = namespace.stand_in(
        f"""[ "$1" != create ] || {{ sed '{change}' | "$real" "$@"; exit; }}""")
    error = pod.error("true", env=env)
    assert error["kind"] == "refused" and f"the pod's {field} " in error["message"]
    namespace.wait_until_empty()
