"""Waiting for a pod to run, when kubectl's watch misses things, ends or falls silent."""

import json
import mmap
import signal

import pytest

from support.timing import WAIT_LIMIT, wait_for

pytest_plugins = ["support.cluster_fixtures"]
pytestmark = pytest.mark.cluster

PIPE_SIZE = 16 * mmap.PAGESIZE
GATE = """s/"restartPolicy"/"schedulingGates":[{"name":"test"}],&/"""


def on_watch(namespace, script):
    """Runs `script` before each watch. Only a watch shows a pod, until there is a file `ask`."""
    return namespace.stand_in(f"""kubectl() {{ "$real" {' '.join(namespace.flags)} "$@"; }}
        case " $* " in
        *" --watch "*) {script} ;;
        " get "*" pod "*) [ -e ask ] || exit 1 ;;
        esac""")


@pytest.mark.kept_on("kubernetes")
def test_a_pod_that_starts_as_the_watch_begins_is_seen(pod, namespace, work):
    """A full pipe holds kubectl between its first look at the pod and its watch."""
    env = on_watch(namespace, f"""{{ head -c {PIPE_SIZE} /dev/zero; exec "$real" "$@"; }} | {{
            kubectl wait --all --for=condition=Ready --timeout={WAIT_LIMIT}s pods >held
            head -c {PIPE_SIZE} >/dev/null
            exec cat
        }}
        exit""")
    assert pod.output("echo ran", env=env) == "ran\n"
    assert "condition met" in (work / "held").read_text()


def test_a_pod_that_is_deleted_before_the_watch_is_an_error(pod, namespace):
    env = on_watch(namespace, "kubectl delete --all --force pods >&2; touch ask")
    error = pod.error("true", env=env)
    assert (error["kind"], error["message"]) == ("transport", "the pod was deleted before it ran")


@pytest.mark.kept_on("kubernetes")
def test_a_watch_that_the_server_ends_is_restarted(pod, namespace, work):
    expired = json.dumps({"type": "ERROR", "object": {
        "kind": "Status", "metadata": {}, "status": "Failure", "reason": "Expired", "code": 410}})
    env = on_watch(namespace, f"""if mkdir ended 2>/dev/null; then
            echo 'Warning: of no concern' >&2; echo '{expired}'; exit
        fi""")
    assert pod.output("echo ran", env=env) == "ran\n"
    assert (work / "ended").exists()


def test_a_watch_that_is_silent_is_not_relied_on(pod, namespace):
    env = on_watch(namespace, f"touch ask; exec sleep {2 * WAIT_LIMIT}")
    assert pod.output("echo ran", env=env) == "ran\n"


@pytest.mark.parametrize("script, kind, words", [
    ("echo 'Warning: of no concern' >&2; kill -KILL $$", "transport", "was cut before the pod ran"),
    ("echo 'error: it is so' >&2; exit 1", "engine_unavailable", "kubectl: error: it is so")],
    ids=["killed", "refused"])
def test_a_watch_that_fails_gives_the_cause(pod, namespace, script, kind, words):
    error = pod.error("true", env=on_watch(namespace, script))
    assert error["kind"] == kind and words in error["message"]
    namespace.wait_until_empty()


@pytest.mark.parametrize("held", [1, 2], ids=["first", "later"])
def test_a_batch_that_waits_for_a_pod_can_be_stopped(vitro, pod, namespace, work, held):
    """From the one that is `held` on, no pod is scheduled."""
    env = namespace.stand_in(f"""if [ "$1" = create ]; then
            manifest=$(cat)
            case $manifest in *'"kind":"Pod"'*)
                echo >>made
                [ $(wc -l <made) -lt {held} ] || manifest=$(printf %s "$manifest" | sed '{GATE}')
            esac
            printf %s "$manifest" | "$real" "$@"
            exit
        fi""")
    (work / "jobs").write_text('{"argv": ["true"]}\n' * 4)
    running = vitro.spawn("batch", *pod.flags, "-j2", "jobs", env=env)
    for _ in range(held - 1):
        running.stdout.until(b"\n")
    wait_for(lambda: any("schedulingGates" in made["spec"] for made in namespace.list("pods")),
             "a pod that waits")
    running.signal(signal.SIGTERM)
    assert "interrupted" in running.finish(128 + signal.SIGTERM).err
    namespace.wait_until_empty()
