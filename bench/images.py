"""Pulls and imports against Podman's, and what an image's size costs a start."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import turns
from .figures import Figure, duration, size
from .processes import GONE, ProcessTree, memory_of
from .workspace import GIB, BenchError, Command, Workspace, output_of, program

ROUNDS = 5
START_ROUNDS = 300
LAYERS = 30


def debian(workspace: Workspace) -> Path:
    """A minimal Debian of about 170 MB, from this machine's own package sources. It is kept."""
    archive = workspace.build / "bench/debian.tar"
    if not archive.exists():
        sources = Path("/etc/apt/sources.list.d/debian.sources")
        part = archive.with_suffix(".partial.tar")
        output_of(["unshare", "--mount", program("mmdebstrap"), "--quiet", "--variant=minbase",
                   "bookworm", part, sources if sources.exists() else "/etc/apt/sources.list"])
        part.rename(archive)
    return archive


def _podman(workspace: Workspace) -> Command:
    directory = workspace.directory / "podman"
    return [program("podman"), "--root", directory / "root", "--runroot", directory / "run",
            "--tmpdir", directory / "tmp", "--storage-driver", "overlay",
            "--events-backend", "none", "--cgroup-manager", "cgroupfs",
            "--storage-opt", "overlay.skip_mount_home=true"]


@contextmanager
def _registry(workspace: Workspace) -> Iterator[str]:
    config, log = workspace.directory / "registry.yml", workspace.directory / "registry.log"
    config.write_text(json.dumps({
        "version": "0.1", "http": {"addr": "127.0.0.1:0"},
        "storage": {"filesystem": {"rootdirectory": str(workspace.directory / "registry")}}}))
    command: Command = [program("docker-registry"), "serve", config]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            while not (address := re.search(r"listening on ([\d.:]+)", log.read_text())):
                if server.poll() is not None:
                    raise BenchError(f"docker-registry failed: {log.read_text()}")
                time.sleep(0.05)
            yield address[1]
        finally:
            server.kill()


def _timed(command: Command) -> float:
    # Or this trial would pay for writing back what the last one left.
    os.sync()
    return turns.time_pipeline(command)[0]


def peak_memory(command: Command) -> int:
    peak = 0
    with turns.pipeline(command) as (vitro,):
        while vitro.poll() is None:
            with suppress(*GONE):
                pids = [vitro.pid, *ProcessTree().helpers_below(vitro.pid)]
                peak = max(peak, memory_of(pids).pss)
            time.sleep(0.01)
    return peak


def _compare(workspace: Workspace, what: str, ours: Command, theirs: Command) -> Iterator[Figure]:
    """`ours` ends with the name that the image gets."""
    command: Command = [workspace.vitro, "image", *ours]
    remove: Command = [workspace.vitro, "image", "rm", ours[-1]]

    def with_podman() -> float:
        seconds = _timed([*_podman(workspace), *theirs])
        output_of([*_podman(workspace), "rmi", "--all"])
        return seconds

    def with_vitro() -> float:
        seconds = _timed(command)
        output_of([workspace.vitro, "run", "--pull", "never", "--image", ours[-1], "/bin/true"])
        output_of(remove)
        return seconds

    baseline, seconds = turns.of_trials(ROUNDS, with_podman, with_vitro)
    yield duration(what, seconds, "podman", baseline, at_most=1)
    yield size(f"{what}: peak Pss", peak_memory(command), at_most_mb=64)
    output_of(remove)


def _skopeo_copy(source: str, destination: str) -> None:
    output_of([program("skopeo"), "--insecure-policy", "copy", "--quiet", "--src-tls-verify=false",
               "--dest-tls-verify=false", source, destination])


def transfer(workspace: Workspace) -> Iterator[Figure]:
    """pull and import of a 170 MB Debian, against Podman"""
    workspace.require_disk(2 * GIB)
    rootfs, saved = debian(workspace), workspace.directory / "saved.tar"
    yield from _compare(workspace, "import a Debian root tar", ["import", rootfs, "debian"],
                        ["import", "--quiet", rootfs, "debian"])
    with _registry(workspace) as host:
        name = f"{host}/debian"
        _skopeo_copy(f"tarball:{rootfs}", f"docker://{name}")
        _skopeo_copy(f"docker://{name}", f"docker-archive:{saved}:debian")
        yield from _compare(workspace, "pull Debian from loopback", ["pull", name],
                            ["pull", "--quiet", "--tls-verify=false", name])
    yield from _compare(workspace, "import a docker save of Debian", ["import", saved, "debian"],
                        ["load", "--quiet", "--input", saved])


def large(workspace: Workspace) -> Iterator[Figure]:
    """the peak memory of a pull of 2 GiB in 8 layers, with 200,000 files"""
    workspace.require_disk(10 * GIB)
    layers = [workspace.directory / f"layer-{number}.tar" for number in range(8)]
    for layer in layers:
        with tarfile.open(layer, "w") as archive, open("/dev/urandom", "rb") as noise:
            for number in range(25_000):
                member = tarfile.TarInfo(f"usr/{layer.stem}/{number // 10}/{number}")
                member.size = 2 * GIB // 200_000
                archive.addfile(member, noise)
    with _registry(workspace) as host:
        _skopeo_copy("tarball:" + ":".join(map(str, layers)), f"docker://{host}/large")
        peak = peak_memory([workspace.vitro, "image", "pull", f"{host}/large"])
        output_of([workspace.vitro, "image", "rm", f"{host}/large"])
    yield size("pull 2 GiB in 8 layers: peak Pss", peak, at_most_mb=64)


def start(workspace: Workspace) -> Iterator[Figure]:
    """a fresh sandbox on Debian and on 30 layers, against one on busybox"""
    vitro = workspace.vitro
    busybox = shutil.make_archive(str(workspace.directory / "busybox"), "tar", workspace.busybox)
    for name, source in ("busybox", busybox), ("layered", busybox), ("debian", debian(workspace)):
        output_of([vitro, "image", "import", str(source), name])
    for number in range(1, LAYERS):
        sandbox = output_of([vitro, "start", "--pull", "never", "--image", "layered"]).strip()
        output_of([vitro, "exec", sandbox, "sh", "-c", f"echo >/file-{number}"])
        output_of([vitro, "commit", sandbox, "layered"])
        output_of([vitro, "rm", sandbox])
    images = json.loads(output_of([vitro, "image", "ls", "--json"]))
    if max(image["layers"] for image in images) != LAYERS:
        raise BenchError(f"the commits did not make {LAYERS} layers")

    names = ("busybox", "debian", "layered")
    words = [word for name in names
             for word in (":::", str(vitro), "run", "--pull=never", "--image", name, "/bin/true")]
    small, big, deep = turns.of_driver([workspace.build / "bench/turns", str(START_ROUNDS), *words])
    output_of([vitro, "image", "rm", *names])
    yield duration("run /bin/true, Debian image", big, "busybox", small, at_most=1.2)
    yield duration(f"run /bin/true, {LAYERS} layers", deep, "busybox", small, at_most=1.5)
