"""Pods: what they are made of, what they cannot be, and what is said when none can be had."""

import json
import re

import pytest

from support import cluster, loopback, oci, schemas

pytest_plugins = ["support.cluster_fixtures"]
pytestmark = pytest.mark.cluster


@pytest.mark.kept_on("kubernetes")
def test_a_pod_has_the_limits_and_nothing_of_the_clusters_or_the_callers(vitro, pod, namespace):
    namespace.enforce("baseline")
    sandbox = vitro.start(*pod.flags, "--memory", "64m", "--cpus", "0.5", "--ttl", "10m", "-e",
                          "PLAIN=in-the-open", "--secret", "TOKEN",
                          env={"TOKEN": "hunter2-hunter2"}, program=["sleep", "98765"])
    [made] = namespace.list("pods")
    spec, [container] = made["spec"], made["spec"]["containers"]
    assert not re.search("hunter2|in-the-open|98765", json.dumps(made))
    assert (spec["automountServiceAccountToken"], spec["enableServiceLinks"]) == (False, False)
    assert spec["activeDeadlineSeconds"] == 600 + 3600
    assert container["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    limits = container["resources"]["limits"]
    assert (limits["memory"], limits["cpu"]) == (str(64 << 20), "500m")
    result = sandbox.result("env; ls /run/secrets /var/run/secrets")
    assert "KUBERNETES" not in result["stdout"] and result["stderr"].count("No such file") == 2
    assert {name: limit["enforced_by"] for name, limit in result["limits"].items()} == {
        "memory": "engine", "cpus": "engine", "pids": "watchdog", "disk": "watchdog"}
    assert namespace("logs", made["metadata"]["name"]).out == ""

    assert "commit is refused" in vitro.error_text("commit", sandbox.id, "kept:1")
    assert "restart is refused" in vitro.error_text("restart", sandbox.id)
    vitro("stop", "-t", "0", sandbox.id)
    assert not namespace.list("pods")
    assert "files go with its pod" in vitro.error_text("cp", sandbox.at("/srv/note"), "note")


@pytest.mark.kept_on("kubernetes")
def test_restricted_admits_a_pod_with_a_user_and_its_listener(checked_pod, namespace, work,
                                                              isolation):
    namespace.enforce("restricted")
    error = checked_pod.error(["true"])
    assert error["kind"] == "refused" and "PodSecurity" in error["message"]
    assert "--user" in error["hint"]
    (work / "note").write_text("brought in\n")
    assert checked_pod.lines("id -u; cat note; touch note ~/x /tmp/x; grep CapEff /proc/1/status",
                             "--user", "1234", "--copy", "note") == [
        "1234", "brought in", "CapEff:\t" + "0" * 16]
    namespace.wait_until_empty()


def test_the_images_environment_user_and_directory_count(vitro, busybox_root, namespace):
    def run(**settings):
        image = cluster.load(oci.Image([oci.tar_of_directory(busybox_root)], settings))
        return vitro("run", "--image", image, "--pull=never", "--accept-open-network", "-e", "B=2",
                     *namespace.flags, "sh", "-c", "echo $A $B $PWD $(id -u) $(ls)").out
    assert run(Env=["A=1", "B=1"], WorkingDir="/srv") == "1 2 /srv 0 note tree\n"
    assert run(User="alice") == "2 /sandbox 1000\n"


@pytest.mark.kept_on("kubernetes")
@pytest.mark.parametrize("flags, named", [
    (["--image", "host", "true"], "the image host"),
    (["--rootfs", ".", "true"], "--rootfs"),
    (["--image", "localhost/x", "-v", ".:/mnt", "true"], "a mount (-v)"),
    (["--image", "localhost/x", "--tmpfs", "/x:noexec", "true"], "noexec"),
    (["--image", "localhost/x", "--node-selector", "kubernetes.io/arch=s390x", "true"],
     "architecture"),
])
def test_what_a_pod_cannot_have_is_refused_by_name(vitro, flags, named):
    error = vitro.error("run", *flags, env={"VITRO_KUBECTL": "/nonexistent"})
    assert error["kind"] == "refused" and named in error["message"]


@pytest.mark.kept_on("kubernetes")
def test_flags_for_a_cluster_are_checked(vitro):
    assert "LABEL=VALUE" in vitro.error_text("run", "--node-selector", "a=b,c", "true")
    assert "namespace's name" in vitro.error_text("run", "--namespace", "-A", "true")
    assert "--engine kubernetes" in vitro.error_text("run", "--engine=local", "--context=c", "true")
    assert "Entrypoint" in vitro.error_text("run", "--image", "localhost/x")
    assert "nodes pull their own" in vitro.error_text("image", "ls")


@pytest.mark.parametrize("flags, kind, cause", [
    pytest.param(["--image", "localhost/absent:1"], "no_such_image", "localhost/absent:1",
                 marks=pytest.mark.kept_on("kubernetes")),
    (["--node-selector", "disk=tape"], "engine_unavailable", "cannot be scheduled"),
    (["--memory", "9000g"], "engine_unavailable", "Insufficient memory"),
    (["--runtime", "absent"], "refused", 'RuntimeClass "absent" not found'),
    (["--context", "absent"], "engine_unavailable", "absent"),
    (["--namespace", "absent"], "engine_unavailable", 'namespaces "absent" not found'),
], ids=["image", "selector", "room", "runtime", "context", "namespace"])
def test_a_pod_that_cannot_run_gives_the_cause(pod, namespace, flags, kind, cause):
    error = pod.error(["true"], *flags)
    assert error["kind"] == kind and cause in error["message"]
    assert not namespace.list("pods")


def test_a_runtime_class_and_a_node_selector_reach_the_node(pod, namespace):
    namespace.create("node.k8s.io/v1", "RuntimeClass", namespace.name, handler="runc")
    namespace.create("node.k8s.io/v1", "RuntimeClass", f"no-{namespace.name}", handler="absent")
    pod(["true"], "--runtime", namespace.name, "--node-selector", "kubernetes.io/os=linux")
    assert "no runtime for" in pod.error(["true"], "--runtime", f"no-{namespace.name}")["message"]


@pytest.mark.kept_on("kubernetes")
def test_missing_cluster_is_reported(vitro, pod, namespace):
    config = json.loads(namespace("config", "view", "--raw", "--output=json").out)
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{loopback.free_port()}"
    (vitro.cwd / "config").write_text(json.dumps(config))
    error = pod.error(["true"], env={"KUBECONFIG": "config"})
    assert error["kind"] == "engine_unavailable" and "refused" in error["message"]
    assert "VITRO_KUBECTL" in pod.error(["true"], env={"VITRO_KUBECTL": "/absent"})["hint"]


def test_a_pod_is_removed_where_it_was_made_after_a_change_of_context(vitro, busybox, namespace):
    (vitro.cwd / "config").write_text(namespace("config", "view", "--raw").out)
    env = {"KUBECONFIG": "config"}
    kubectl = namespace.path, "config", "set-context", "--current"
    vitro.tool(*kubectl, *namespace.flags, env=env)
    sandbox = vitro.start(*busybox, env=env)
    assert namespace.list("pods")
    vitro.tool(*kubectl, "--namespace=default", env=env)
    vitro("stop", sandbox.id)
    assert not namespace.list("pods")


def test_a_pod_is_removed_though_kubectl_is_set_to_ask_first(vitro, pod, namespace):
    (vitro.cwd / "kuberc").write_text(json.dumps({
        "apiVersion": "kubectl.config.k8s.io/v1beta1", "kind": "Preference",
        "defaults": [{"command": "delete",
                      "options": [{"name": "interactive", "default": "true"}]}]}))
    pod(["true"], env=namespace.stand_in('[ "$1" != delete ] || set -- "$@" --kuberc=kuberc'))
    namespace.wait_until_empty()


def test_the_termination_log_is_on_the_nodes_disk_and_counts(pod):
    result = pod.result("head -c 6000000 /dev/zero | tee /dev/termination-log >file; sleep 600",
                        "--disk=8m", "--timeout=60s")
    assert result["limits"]["disk"]["reached"]


def test_a_config_map_with_another_program_is_not_run(pod, namespace):
    pod(["true"])
    [name] = [found["metadata"]["name"] for found in namespace.list("configmaps", "-lvitro.home")]
    namespace("delete", "configmap", name)
    namespace.create("v1", "ConfigMap", name, immutable=True, binaryData={"vitro-init": "AAAA"})
    error = pod.error(["true"])
    assert error["kind"] == "refused" and name in error["message"]


def checks_of(vitro, namespace, env, status):
    done = vitro("doctor", "--engine=kubernetes", "--json", *namespace.flags, env=env,
                 status=status)
    [engine] = schemas.parse("doctor", done.stdout)["engines"]
    return {check["name"]: check for check in engine["checks"]}


@pytest.mark.kept_on("kubernetes")
def test_the_shipped_role_is_enough(vitro, busybox, namespace, isolation):
    env = {**namespace.as_user(cluster.ROLE.read_text()), "VITRO_IMAGE": busybox[1]}
    checks = checks_of(vitro, namespace, env, 0)
    assert {checks[name]["status"] for name in ("permissions", "start", "seccomp")} == {"ok"}
    vitro("prune", "--engine=kubernetes", env=env)
    assert not namespace.list("pods")


@pytest.mark.kept_on("kubernetes")
def test_a_client_in_a_pod_uses_its_service_account(busybox, namespace):
    inside, env = namespace.as_pod(cluster.ROLE.read_text())
    assert inside("run", *busybox, "echo", "ran", env=env).out == "ran\n"
    namespace.wait_until_empty()


def test_the_doctor_reaches_the_cluster_though_kubectl_has_a_default_output(namespace, work):
    (work / "kuberc").write_text(json.dumps({
        "apiVersion": "kubectl.config.k8s.io/v1beta1", "kind": "Preference",
        "defaults": [{"command": "get", "options": [{"name": "output", "default": "wide"}]}]}))
    env = namespace.stand_in('set -- "$@" --kuberc=kuberc')
    assert checks_of(namespace.vitro, namespace, env, 0)["cluster"]["status"] == "ok"


def test_a_missing_permission_is_named(vitro, pod, namespace):
    env = namespace.as_user(cluster.ROLE.read_text().replace("pods/exec", "pods/log"))
    assert checks_of(vitro, namespace, env, 1)["permissions"]["detail"].endswith(
        "you may not: create pods/exec")
    error = pod.error(["true"], env=env)
    assert "pods/exec" in error["message"] and "doctor" in error["hint"]
    assert not namespace.list("pods")
