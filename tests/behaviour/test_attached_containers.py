"""`exec` and `cp` in a running container that vitro did not start."""

import signal

import pytest

from support import schemas, trees
from support.cli import Launcher
from support.oci import Image
from support.timing import DEADLINE

pytest_plugins = ["support.image_fixtures"]
pytestmark = pytest.mark.container


@pytest.fixture
def image(client, base):
    return client.load(Image([base], {"Env": ["PATH=/bin"]}))


@pytest.fixture
def attached(vitro, client, image):
    def start(*flags):
        return Launcher(vitro, "exec", ["--engine", vitro.engine], [client.start(image, *flags)])
    return start


def test_command_gets_the_containers_settings_and_a_true_result(attached, client, engine):
    inside = attached("--user=alice", "--workdir=/srv", "--env=WORD=theirs", "--memory=64m")
    result = inside.result("echo $WORD $(id -u) $PWD; kill -SEGV $$")
    assert (result["stdout"], result["outcome"], result["signal"]) == (
        "theirs 1000 /srv\n", "signaled", 11)
    assert result["engine"] == engine and result["limits"]["disk"]["enforced_by"] == "none"
    assert result["limits"]["memory"]["value"] == 64 << 20
    assert "vitro" not in client("exec", *inside.operands, "ls", "-A", "/").out


def test_short_prefix_of_an_id_names_no_container(vitro, attached, client, engine):
    container = client.inspect("container", *attached().operands)
    call = "exec", "--engine", engine
    assert vitro.error(*call, container["Id"][:5], "true")["kind"] == "no_such_sandbox"
    vitro(*call, container["Id"][:6], "true")
    client("rename", container["Id"], short := "n" + container["Id"][:4])
    vitro(*call, short, "true")
    client("rm", "--force", container["Id"])


def test_command_ends_with_its_deadline_or_its_caller_and_nothing_else_does(
        attached, client, marker):
    inside = attached()
    script = f"trap '' TERM; (setsid {marker} &); {marker}"
    assert inside.result(script, "--timeout", DEADLINE)["outcome"] == "timeout"
    assert not marker.pids()
    running = inside.spawn(script, "--timeout", "0")
    marker.wait_for(2)
    running.signal(signal.SIGKILL)
    marker.wait_until_gone()
    assert client.inspect("container", *inside.operands)["State"]["Running"]


def test_files_go_in_and_out_even_of_a_tmpfs(vitro, attached, work, engine):
    inside = attached("--tmpfs=/memory")
    [name] = inside.operands
    trees.make(work, {"tree/file": b"carried"})
    (work / "temporary").mkdir()
    vitro("cp", "--engine", engine, "tree", f"{name}:/memory", env={"TMPDIR": f"{work}/temporary"})
    assert not list((work / "temporary").iterdir())
    vitro("cp", "--engine", engine, f"{name}:/memory/tree", "back")
    assert trees.read(work / "back") == {"file": b"carried"}


def test_read_only_container_needs_a_volume_for_the_supervisor(attached):
    assert attached("--read-only", "--volume=/data").output("ls -A /data; echo ran") == "ran\n"
    error = attached("--read-only").error("true")
    assert error["kind"] == "refused" and "cannot be placed" in error["message"]


def test_command_cut_off_by_the_containers_end_is_never_a_success(attached, client, marker):
    inside = attached()
    running = inside.spawn(marker.argv, "--json")
    marker.wait_for()
    client("kill", *inside.operands)
    error = schemas.parse("error", running.finish(status=125).stdout)["error"]
    assert error["kind"] in ("transport", "not_running")


def test_container_that_restarts_while_vitro_attaches_runs_nothing(attached, client):
    inside = attached()
    [name] = inside.operands
    env = client.stand_in(f'[ "$1" != exec ] || {client.path} restart --time=0 {name} >&2')
    assert inside.error("touch /ran", env=env)["kind"] == "stale_identity"
    client("exec", name, "test", "-e", "/ran", status=1)


def test_container_must_exist_run_and_be_asked_for_by_its_engine(vitro, attached, client, engine):
    inside = attached()
    [name] = inside.operands
    assert vitro.error("exec", name, "true")["kind"] == "no_such_sandbox"
    assert name in vitro.error_text("rm", "--engine", engine, name)
    client("kill", name)
    client("wait", name)
    assert inside.error("true")["kind"] == "not_running"
    for missing in ("nobody", "--help"):
        assert missing in vitro.error_text("cp", "--engine", engine, "--", f"{missing}:/a", "b")


def test_sandbox_is_not_entered_by_its_containers_name(vitro, shared, engine):
    error = vitro.error("exec", "--engine", engine, f"vitro-{shared.id}", "true")
    assert error["kind"] == "refused"


def test_hardened_container_runs_commands_and_ends_them(attached, marker):
    inside = attached("--user=1000:1000", "--cap-drop=ALL")
    assert inside.output("id -u") == "1000\n"
    assert inside.result(marker.argv, "--timeout", "1")["outcome"] == "timeout"
    marker.wait_until_gone()
    assert inside.error("true", "--user", "0")["kind"] == "refused"


def test_command_keeps_the_groups_that_the_container_adds(attached):
    assert "44" in attached("--user=alice", "--group-add=44").output("id -G").split()
