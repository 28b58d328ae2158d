"""Only variables that were written out on the command line go into an image."""

import pytest

from support import oci

pytest_plugins = ["support.build_fixtures"]
pytestmark = [
    pytest.mark.host_paths,
    pytest.mark.trimmed_on("sanitized", "docker", "podman", "guest"),
]

CALLER = {"PASSED": "private-1", "BARE": "private-2", "OWN": "private-3", "TOKEN": "private-4\n"}
FLAGS = ["--pull=never", "--env-file", "file.env", "-e", "PASSED", "-e", "OWN", "--secret", "TOKEN",
         "-e", "LITERAL=kept", "-e", "REPLACED=new", "-e", "URL=//private-4@host",
         "--allow-host", "example.invalid"]


@pytest.fixture
def flags(vitro, work, image_name, busybox_tar):
    base = oci.Image([busybox_tar], {"Env": ["PATH=/bin", "OWN=image", "REPLACED=old"]})
    name = image_name()
    vitro("image", "import", "-", name, input=oci.tar_of_files(oci.saved({"base": base})))
    (work / "file.env").write_text("FILED=private-5\nBARE\nLITERAL=private-6\n")
    return ["--image", name, *FLAGS]


def assert_only_literals(vitro, image):
    lines = vitro("run", "--pull=never", "--image", image, "env").out.splitlines()
    assert {"OWN=image", "REPLACED=new", "LITERAL=kept"} <= set(lines)
    assert not [line for line in lines if "private-" in line or "proxy" in line.lower()]
    assert not [line for line in lines if line.startswith(("TERM=", "URL="))]


@pytest.mark.kept_on("sanitized", "docker", "podman")
@pytest.mark.parametrize("restarts", [False, True], ids=["first-start", "restarted"])
def test_commit_leaves_out_what_was_passed_through(vitro, flags, image_name, restarts):
    sandbox = vitro.start(*flags, env=CALLER)
    if restarts:
        vitro("restart", sandbox.id, env={"TOKEN": CALLER["TOKEN"]})
    assert sandbox.output("echo $PASSED $BARE $OWN $FILED $URL") == (
        "private-1 private-2 private-3 private-5 //private-4@host\n")
    vitro("commit", sandbox.id, image := image_name())
    assert_only_literals(vitro, image)


def test_audit_commit_leaves_out_what_was_passed_through(vitro, flags, image_name, monkeypatch):
    monkeypatch.delenv("TERM", raising=False)
    vitro("audit", *flags, "-t", "--commit", image := image_name(), "true", env=CALLER)
    assert_only_literals(vitro, image)


def test_audit_commit_finds_an_escaped_secret_in_a_file(audit, image_name):
    report = audit.report("echo a%2Fs3cr3t >/note", "--secret", "TOKEN", "--commit", image_name(),
                          env={"TOKEN": "a/s3cr3t\n"})
    assert "/note holds a secret" in str(report["commit_error"])
