"""When the kernel or a security module stops a container's program, the error names the cause."""

import os
import shutil
import struct
from pathlib import Path

import pytest

from support.oci import Image, entry, layout, tar, tar_of_files

pytest_plugins = ["support.build_fixtures"]

NET_BIND_SERVICE, NET_RAW = 10, 13


def with_capability(name, number):
    """Busybox, as `setcap NAME+ep` leaves it."""
    value = struct.pack("<5I", 0x02000001, 1 << number, 0, 0, 0).decode()
    return entry(name, Path(shutil.which("busybox")).read_bytes(), mode=0o755,
                 pax_headers={"SCHILY.xattr.security.capability": value})


@pytest.mark.host_paths
def test_program_with_file_capabilities_starts_or_is_explained(vitro, busybox_tar, image_name):
    name = image_name()
    image = Image([busybox_tar, tar(with_capability("raw/true", NET_RAW),
                                    with_capability("bind/true", NET_BIND_SERVICE),
                                    entry("script", b"#!/raw/true\n", mode=0o755))])
    vitro("image", "import", "-", name, input=tar_of_files(layout(latest=image)))
    sandbox = vitro.start("--pull", "never", "--image", name)
    sandbox(["/bind/true"])
    sandbox("cp /raw/true /tmp && /tmp/true")
    for program, user in (("/raw/true", "root"), ("/script", "root"), ("/bind/true", "alice")):
        result = sandbox.result([program], "--user", user)
        if vitro.engine == "native":
            assert result["exit_code"] == 0
        else:
            assert result["outcome"] == "not_executable"
            assert "file capabilities" in result["message"]


@pytest.mark.container
@pytest.mark.trimmed_on("podman")
@pytest.mark.parametrize("message, cause", [
    ("exec $program: operation not permitted", "Docker from snap"),
    ('standard_init_linux.go:211: exec user process caused \\"operation not permitted\\"',
     "Docker from snap"),
    ("exec $program: permission denied", "SELinux"),
])
def test_refusal_to_execute_the_supervisor_is_explained(run, client, message, cause):
    env = client.stand_in(f"""if [ $1 = run ]; then
        for word; do case $word in --entrypoint=*) program=${{word#*=}}; esac; done
        case "$*" in *no-new-privileges*) echo "{message}" >&2; exit 1; esac
    fi""")
    error = run.error("true", env=env)
    assert error["kind"] == "engine_unavailable" and cause in error["hint"]


@pytest.mark.container
@pytest.mark.root
@pytest.mark.trimmed_on("podman")
def test_mount_that_selinux_denies_is_explained_and_not_relabelled(run, client, work):
    # Without a policy, the denial comes from the mode and a missing capability.
    env = client.stand_in("""for word; do
        shift; [ "$word" = --cap-add=DAC_OVERRIDE ] || set -- "$@" "$word"
    done""")
    label = b"unconfined_u:object_r:user_home_t:s0"
    (work / "data").mkdir(mode=0o700)
    os.chown(work / "data", 1234, 1234)
    os.setxattr(work / "data", "security.selinux", label)
    error = run.error("true", "-v", f"{work}/data:/data", env=env)
    assert "/data" in error["message"] and "SELinux" in error["message"]
    assert os.getxattr(work / "data", "security.selinux") == label
