"""The test bed's cluster, as its administrator sees it."""

import fcntl
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from . import PROJECT, oci
from .timing import wait_for

BED = os.environ.get("VITRO_CLUSTER_BED")
ROLE = PROJECT / "data/kubernetes/role.yaml"


def _bed(command, *args):
    subprocess.run([PROJECT / "tests/beds/kubernetes/cluster", command, BED, *args], check=True)


def load(image):
    """Gives the node an image, and returns its name."""
    name = f"localhost/test:{oci.digest(image.config)[7:23]}"
    with tempfile.NamedTemporaryFile() as archive:
        archive.write(oci.tar_of_files(oci.saved({name: image})))
        archive.flush()
        _bed("load", archive.name)
    return name


def kubectl_from_anywhere(directory):
    """A kubectl that reaches the cluster also from another network namespace."""
    program = directory / "kubectl"
    program.write_text(f'#!/bin/sh\nexec nsenter --net=/proc/{os.getpid()}/ns/net '
                       f'{BED}/bin/kubectl "$@"\n')
    program.chmod(0o755)
    return program


@contextmanager
def network(isolated):
    """Tests that need isolated pods share the cluster's network. Any other has it alone."""
    with open(f"{BED}/isolate.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH if isolated else fcntl.LOCK_EX)
        _bed("isolate", "on" if isolated else "off")
        yield


class Namespace:
    """A fresh one. Calling it is kubectl there, and `flags` lead vitro to it."""

    def __init__(self, vitro):
        self.vitro = vitro
        self.path = os.environ["VITRO_KUBECTL"]
        self.name = f"test-{uuid4().hex[:12]}"
        self.flags = ["--namespace", self.name]
        self("create", "namespace", self.name)

    def __call__(self, *args, **options):
        return self.vitro.tool(self.path, *self.flags, *args, **options)

    def create(self, version, kind, name, **fields):
        manifest = {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}
        self("create", "--validate=false", "--filename=-", input=json.dumps(manifest).encode())

    def list(self, kind, *flags):
        return json.loads(self("get", kind, "--output=json", *flags).out)["items"]

    def sandbox_pods(self):
        return self.list("pods", "--selector=vitro.network!=listener")

    def pod_of(self, pid):
        """The name of the pod that a process of this machine is in."""
        cgroups = Path(f"/proc/{pid}/cgroup").read_text()
        [name] = [pod["metadata"]["name"] for pod in self.list("pods")
                  if pod["metadata"]["uid"] in cgroups]
        return name

    def wait_until_empty(self):
        wait_for(lambda: not self.list("pods"), "all pods to go")

    def enforce(self, level):
        self("label", "--overwrite", "namespace", self.name,
             f"pod-security.kubernetes.io/enforce={level}")

    def limit_pods(self, count):
        self.create("v1", "ResourceQuota", "pods", spec={"hard": {"pods": str(count)}})
        wait_for(lambda: self.list("resourcequotas")[0]["status"].get("used"), "the quota to hold")

    def as_user(self, role):
        """The environment of a caller who has only the rights of `role`, a Role's text."""
        self("create", "--filename=-", input=role.encode())
        self("create", "rolebinding", "vitro", "--role=vitro", f"--user={self.name}")
        config = json.loads(self("config", "view", "--raw", "--minify", "--output=json").out)
        config["users"][0]["user"]["as"] = self.name
        path = self.vitro.cwd.parent / "kubeconfig"
        path.write_text(json.dumps(config))
        env = {"KUBECONFIG": str(path)}
        wait_for(lambda: self("auth", "can-i", "get", "pods", env=env, status=None).status == 0,
                 "the role to hold")
        return env

    def as_pod(self, role):
        """A caller as in a pod, with a service account and no kubeconfig, and its environment."""
        self("create", "--filename=-", input=role.encode())
        self("create", "serviceaccount", "vitro")
        self("create", "rolebinding", "vitro", "--role=vitro",
             f"--serviceaccount={self.name}:vitro")
        account = self.vitro.cwd / "run/secrets/kubernetes.io/serviceaccount"
        account.mkdir(parents=True)
        (account / "token").write_text(self("create", "token", "vitro").out)
        (account / "namespace").write_text(self.name)
        shutil.copy(f"{BED}/ca.crt", account)
        env = {"KUBECONFIG": os.devnull, "KUBERNETES_SERVICE_HOST": "127.0.0.1",
               "KUBERNETES_SERVICE_PORT": "6443"}
        inside = self.vitro.under("unshare", "--mount", "sh", "-c",
                                  'mount --no-mtab --bind run /run && exec "$@"', "sh")
        wait_for(lambda: inside.tool(*inside.wrapper, self.path, "auth", "can-i", "get", "pods",
                                     env=env, status=None).status == 0, "the role to hold")
        return inside, env

    def stand_in(self, script):
        """The environment for a vitro whose calls of kubectl go through `script` first."""
        program = self.vitro.cwd.parent / "stand-in"
        program.write_text(f'#!/bin/sh\ncd {self.vitro.cwd}\nreal={self.path}\n{script}\n'
                           'exec "$real" "$@"\n')
        program.chmod(0o755)
        return {"VITRO_KUBECTL": str(program)}

    def close(self):
        self("delete", "namespace", self.name, "--wait=false")
