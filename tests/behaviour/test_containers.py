"""What vitro asks of Docker and Podman, what it leaves with them, and how it meets their faults."""

import json
import os
import re
import shlex
import shutil
import stat
from dataclasses import replace
from pathlib import Path
from subprocess import PIPE

import pytest

from support import leaks, schemas, trees
from support.cli import Launcher
from support.engines import ADDRESS_VARIABLE, variable_of
from support.oci import Image, entry, directory, symlink, tar
from support.timing import wait_for

pytest_plugins = ["support.image_fixtures"]
pytestmark = pytest.mark.container

NO_DAEMON = "echo 'Cannot connect to the Docker daemon. Is the docker daemon running?' >&2; exit 1"


def on_image(vitro, name):
    return Launcher(vitro, "run", ["--pull=never", "--image", name])


@pytest.fixture
def keys(work):
    """The device has a number that is set aside for local use, so no driver is behind it."""
    trees.make(work, {"keys/key": b"secret"})
    os.mknod(work / "node", stat.S_IFCHR | 0o600, os.makedev(60, 0))
    return work / "keys"


def test_container_is_confined_and_keeps_no_secret_proxy_or_log(vitro, client, start, work):
    proxy = "http://alice:of-the-proxy@127.0.0.1:9"
    trees.make(work, {"client/config.json":
                      json.dumps({"proxies": {"default": {"httpProxy": proxy}}}).encode()})
    sandbox = start("--secret", "TOKEN", "--memory", "64m", "--pids-limit", "20", env={
        "TOKEN": "of-the-caller", "http_proxy": proxy, "DOCKER_CONFIG": str(work / "client")})
    container = client.container_of(sandbox)
    host = container["HostConfig"]
    assert (host["Memory"], host["MemorySwap"], host["PidsLimit"]) == (64 << 20, 64 << 20, 21)
    assert (host["NetworkMode"], host["LogConfig"]["Type"], host["Privileged"]) == (
        "none", "none", False)
    assert "of-the" not in json.dumps(container)
    assert container["State"]["Pid"] == sandbox.inspect()["pid"]


def test_pid_from_a_daemon_in_another_machine_is_not_reported(client, start):
    env = client.stand_in(f"""[ "$1 $2" != "container inspect" ] || {{
            {client.path} "$@" | sed 's/"Pid": *[0-9]*/"Pid": {os.getpid()}/'; exit
        }}""")
    assert start(env=env).inspect()["pid"] is None


def test_a_warm_run_is_one_call_and_an_exec_is_none(client, run, shared):
    noted = client.stand_in()
    run(["true"], env=noted)
    client.calls()
    run(["true"], env=noted)
    shared(["true"], env=noted)
    assert client.calls() == ["run --interactive"]


def test_runtime_passes_through(client, start, run):
    container = client.container_of(start("--runtime", "runc"))
    assert "runc" in (container["HostConfig"]["Runtime"], container.get("OCIRuntime"))
    error = run.error("true", "--runtime", "no-such-runtime")
    assert error["kind"] == "engine_unavailable" and "no-such-runtime" in error["message"]


class TestNothingIsLeft:
    def test_by_a_run_or_a_start_that_fails(self, vitro, client, run, busybox):
        run(["true"], "--read-only")
        vitro.error("start", *busybox, "--", "/nope")
        vitro.error("start", *busybox, "--user", "nobody-at-all")
        wait_for(lambda: not client.made_by_caller("ps", "--all"), "the containers to go")

    def test_by_rm_even_with_a_damaged_record(self, vitro, client, start):
        sandbox = start("--read-only")
        volumes = [mount["Name"] for mount in client.container_of(sandbox)["Mounts"]
                   if mount["Destination"] in ("/tmp", "/root", "/sandbox")]
        vitro("stop", sandbox.id)
        assert len(volumes) == 3 and client.made_by_caller("ps", "--all")
        (vitro.home / "sandboxes" / sandbox.id / "record.json").write_text("{")
        vitro("rm", sandbox.id)
        assert not client.made_by_caller("ps", "--all")
        assert not [name for name in volumes if client.has("volume", name)]

    def test_by_prune_which_spares_all_that_is_not_this_homes(self, vitro, client, start, busybox):
        lost, kept = start(), start()
        neighbour = replace(vitro, home=vitro.home / "neighbour")
        theirs = neighbour.start(*busybox)
        neighbour("stop", theirs.id)
        vitro("stop", lost.id)
        shutil.rmtree(vitro.home / "sandboxes" / lost.id)
        assert vitro.report("prune").items() >= {"sandboxes": [], "leftovers": 1}.items()
        assert [client.has("container", f"vitro-{sandbox.id}")
                for sandbox in (lost, kept, theirs)] == [False, True, True]
        neighbour("rm", theirs.id)

    def test_by_rm_without_its_engine_once_that_is_back(self, vitro, client, sandbox, engine):
        said = vitro.error_text("rm", sandbox.id, env={variable_of(engine): "/nonexistent"})
        assert "vitro prune" in said and vitro.report("ls") == []
        assert vitro.report("prune")["leftovers"] == 1
        assert not client.made_by_caller("ps", "--all")


class TestSupervisorsVolume:
    def test_is_installed_by_several_at_once(self, client, run):
        own = client.own_supervisor_volume()
        racers = [run.spawn(["echo", "ran"], env=own) for _ in range(3)]
        assert [racer.finish().out for racer in racers] == ["ran\n"] * 3
        assert client.volume in client.made_by_caller("volume", "ls")

    def test_is_installed_again_when_it_has_gone(self, client, run, work):
        own = client.own_supervisor_volume()
        run(["true"], env=own)
        wait_for(lambda: client("volume", "rm", client.volume, status=None).status == 0,
                 "the volume to be free")
        run("echo ran >>/mnt/runs", "-v", ".:/mnt:rw", env=own)
        assert (work / "runs").read_text() == "ran\n"
        assert client.volume in client.made_by_caller("volume", "ls")

    def test_is_read_only_inside(self, shared):
        script = "cd /dev/.vitro-* && ! rm vitro-init && ! touch new && echo tried"
        assert shared.output(script) == "tried\n"


class TestImages:
    def test_configuration_of_the_image_applies(self, vitro, client, base):
        name = client.load(Image([base], {
            "Env": ["PATH=/bin", "WORD=image"], "User": "alice", "WorkingDir": "/srv",
            "Entrypoint": ["sh", "-c"], "Cmd": ["echo $WORD $(id -u) $PWD"],
            "Healthcheck": {"Test": ["CMD", "touch", "/tmp/checked"]}}))
        done = vitro("run", "--pull=never", "--image", name,
                     env={"DOCKER_DEFAULT_PLATFORM": "linux/s390x"})
        assert done.out == "image 1000 /srv\n"

    def test_name_that_has_moved_runs_the_new_image(self, vitro, client, base):
        name = client.new_image_name()
        for word in ("old", "new"):
            client.load(Image([base, tar(entry("file", word.encode()))], {"Env": [f"W={word}"]}),
                        name)
            assert on_image(vitro, name).output("echo $W $(cat /file)") == f"{word} {word}\n"
        wait_for(lambda: client("image", "rm", name, status=None).status == 0, "the image to go")
        assert on_image(vitro, name).error("true")["kind"] == "no_such_image"

    def test_another_architecture_is_refused(self, vitro, client, base):
        error = on_image(vitro, client.load(Image([base], architecture="s390x"))).error("true")
        assert error["kind"] == "bad_input" and "s390x" in error["message"]

    def test_volumes_of_the_image_are_the_sandboxs_own_files(self, vitro, client, base):
        name = client.load(Image([base, tar(directory("data"), symlink("way", "/data"))],
                                 {"Volumes": {"/data": {}}}))
        sandbox = vitro.start("--pull=never", "--image", name, "--disk", "8m")
        sandbox("echo new >/data/file")
        assert sandbox.changes() == {"/data/file": "added"}
        assert sandbox.result("exec guest fill /data 32 hold")["limits"]["disk"]["reached"]

    def test_path_where_the_engine_might_have_mounted_is_in_the_diff(self, vitro, client, base):
        name = client.load(Image([base, tar(directory("run"), directory("run/secrets"))]))
        sandbox = vitro.start("--pull=never", "--image", name)
        sandbox("echo new >/run/secrets/file")
        assert sandbox.changes() == {"/run/secrets/file": "added"}

    def test_root_directory_is_imported_again_only_when_it_changes(self, vitro, client, work,
                                                                   busybox_root):
        root = shutil.copytree(busybox_root, work / "root", symlinks=True)
        run, noted = Launcher(vitro, "run", ["--rootfs", root]), client.stand_in()
        before = (root / "srv/note").stat()
        assert [run.output("cat /srv/note", env=noted) for _ in "12"] == ["from the image\n"] * 2
        (root / "srv/note").write_text("FROM THE IMAGE\n")
        os.utime(root / "srv/note", ns=(before.st_atime_ns, before.st_mtime_ns))
        assert run.output("cat /srv/note", env=noted) == "FROM THE IMAGE\n"
        assert sum(call.startswith("import") for call in client.calls()) == 2

    def test_helper_image_that_has_gone_is_imported_again(self, vitro, client, work, busybox_root):
        root = shutil.copytree(busybox_root, work / "root", symlinks=True)
        run = Launcher(vitro, "run", ["--rootfs", root])
        run(["true"])
        [image] = client.made_by_caller("image", "ls")
        wait_for(lambda: client("image", "rm", image, status=None).status == 0, "the image to go")
        assert run.output(["echo", "ran"]) == "ran\n"


class TestMounts:
    @pytest.mark.parametrize("name", ['a,ro=false,"b', "--privileged x=y\nz"], ids=["csv", "flag"])
    def test_path_is_never_taken_for_options(self, run, work, name):
        trees.make(work, {f"{name}/file": b"found"})
        script = ["sh", "-c", 'cat "$0/file"; ! touch "$0/new" && touch "$0.t/new"', f"/{name}"]
        flags = ["-v", f"./{name}:/{name}", "--tmpfs", f"/{name}.t", "--read-only",
                 "-w", f"/w{name}"]
        assert run.output(script, *flags) == "found"

    @pytest.mark.parametrize("name", ["a\r\nb", "\udcff"], ids=["CR LF", "not UTF-8"])
    def test_path_that_an_engine_would_change_is_refused(self, run, work, name):
        (work / name).mkdir()
        assert run.error("true", "-v", f"./{name}:/mnt")["kind"] == "refused"

    def test_mount_below_a_read_only_one_is_made_read_only_too(self, vitro, client, busybox, work):
        """Only vitro sees this mount, so it is the engine's own account that shows the flag."""
        (work / "project/inner").mkdir(parents=True)
        caller = vitro.under("unshare", "--mount", "--propagation=slave", "sh", "-c",
                             'mount -n -t tmpfs none project/inner && exec "$@"', "sh")
        sandbox = caller.start(*busybox, "-v", "./project:/mnt")
        script = "grep ' /mnt/inner ' /proc/mounts | tail -1 | cut -d' ' -f4 | cut -d, -f1"
        assert sandbox.output(script) == "ro\n"

    def test_sandbox_whose_mount_now_leads_elsewhere_is_not_started(self, vitro, start, work):
        trees.make(work, {"project": None, "private/file": b"private"})
        sandbox = start("-v", "./project:/mnt")
        vitro("stop", sandbox.id)
        (work / "project").rmdir()
        (work / "project").symlink_to("private")
        assert "moved" in vitro.error_text("cp", sandbox.at("/mnt/file"), "copy")

    @pytest.mark.parametrize("scheme", ["tcp", "ssh"])
    def test_remote_daemon_gets_no_mount_or_host_image(self, vitro, client, run, engine, scheme):
        env = {**client.stand_in("exit 1"), ADDRESS_VARIABLE[engine]: f"{scheme}://127.0.0.1:9"}
        assert run.error("true", "-v", ".:/mnt", env=env)["kind"] == "refused"
        assert "--image" in Launcher(vitro, "run").error("true", env=env)["hint"]
        assert client.calls() == []


class TestEngineConfiguration:
    """A stand-in adds flags as a daemon's or a machine's defaults would."""

    def adding(self, client, *flags):
        return client.stand_in(
            f'[ "$1" != run ] || {{ shift; set -- run {shlex.join(flags)} "$@"; }}')

    @pytest.mark.parametrize("flag, place", [
        ("--volume={keys}:/run/secrets:ro", "mount at /run/secrets,"),
        ("--volume={keys}/key:/etc/hosts", "mount at /etc/hosts,"),
        ("--volume={keys}:/sys/firmware:ro", "mount at /sys/firmware,"),
        ("--device={keys}/../node:/dev/node", "device /dev/node,"),
        ("--device={keys}/../node:/srv/deep/node", "device /srv/deep/node,")])
    def test_addition_is_refused_before_the_program_runs(self, client, run, work, keys, flag,
                                                         place):
        env = self.adding(client, flag.format(keys=keys), "--security-opt=systempaths=unconfined"
                          if client.vitro.engine == "docker" else "--security-opt=unmask=ALL")
        error = run.error("touch /mnt/ran", "-v", ".:/mnt:rw", env=env)
        assert error["kind"] == "refused" and place in error["message"]
        assert not (work / "ran").exists()
        wait_for(lambda: not client.made_by_caller("ps", "--all"), "the container to go")

    def test_accounts_that_a_runtime_made_for_the_container_are_no_addition(self, client, run,
                                                                            work):
        made = f"{'a' * 64}/userdata"
        trees.make(work, {f"{made}/passwd": b"root:x:0:0:made:/root:/bin/sh\n",
                          f"{made}/etc/group": b"root:x:0:\n"})
        env = self.adding(client, f"--volume={work}/{made}/passwd:/etc/passwd")
        assert ":made:" in run.output("cat /etc/passwd", env=env)
        env = self.adding(client, f"--volume={work}/{made}/etc/group:/etc/group")
        assert "mount at /etc/group," in run.error("true", env=env)["message"]

    def test_podmans_policy_in_fips_mode_is_no_addition(self, vitro, client, busybox, work):
        made, place = f"{'a' * 64}/userdata/fips-config", "/etc/crypto-policies/config"
        trees.make(work, {made: b"FIPS\n"})
        sandbox = vitro.start(*busybox, env=self.adding(client, f"--volume={work}/{made}:{place}"))
        assert place not in sandbox.changes()
        assert sandbox.output(f"cat {place}; echo changed >{place}") == "FIPS\n"
        assert sandbox.changes()[place] == "modified"

    def test_writable_cgroup_is_named_as_that(self, client, run):
        [cgroup, *_] = re.findall(r" (\S+) cgroup2? rw", Path("/proc/mounts").read_text())
        error = run.error("true", env=self.adding(client, f"--volume={cgroup}:/sys/fs/cgroup"))
        assert error["kind"] == "refused" and "mounted the cgroup" in error["message"]

    def test_images_volume_or_link_is_no_cover_for_an_addition(self, vitro, client, base, keys):
        layer = tar(directory("mnt"), directory("deep"), symlink("deep/way", "/mnt"))
        run = on_image(vitro, client.load(Image([base, layer], {"Volumes": {"/data": {}}})))
        for target, place in [("/data", "/data"), ("/deep/way", "/mnt")]:
            error = run.error("true", "-v", ".:/mnt",
                              env=self.adding(client, f"--volume={keys}:{target}"))
            assert f"mount at {place}," in error["message"]

    def test_mount_that_a_link_leads_elsewhere_is_no_addition(self, vitro, client, base):
        name = client.load(Image([base, tar(directory("real"), symlink("way", "/real"))]))
        assert on_image(vitro, name).output("echo ran", "-v", ".:/way/in", "--tmpfs",
                                            "/way/tmp") == "ran\n"

    @pytest.mark.podman
    def test_containers_conf_gives_the_workload_nothing(self, run, work, keys):
        """Podman before 4.5 has no way to leave the lists out."""
        def configured(lines):
            usual = Path(os.environ["CONTAINERS_CONF"]).read_text()
            (work / "conf").write_text(usual.replace("[containers]", f"[containers]\n{lines}"))
            return {"CONTAINERS_CONF": str(work / "conf"), "TOKEN": "secret"}

        env = configured('env = ["KEY=secret"]\nenv_host = true\ntz = "UTC"\ncgroupns = "host"')
        assert "secret" not in run.output("env", env=env)
        done = run("cat /keys/key; echo ran", env=configured(f'volumes = ["{keys}:/keys"]'),
                   status=None)
        assert done.out == "ran\n" or (done.status == 125 and "mount at /keys," in done.err)

    @pytest.mark.podman
    def test_mounts_conf_is_left_out_at_each_start(self, vitro, client, start, work, keys):
        (work / "mounts.conf").write_text(f"{keys}:/run/secrets\n")
        env = client.stand_in(f"""case $1 in run | start)
            verb=$1; shift; set -- $verb --default-mounts-file={work}/mounts.conf "$@"
        esac""")
        sandbox = start(env=env)
        sandbox("! test -e /run/secrets/key")
        vitro("restart", sandbox.id, env=env)
        sandbox("! test -e /run/secrets/key")

    @pytest.mark.podman
    def test_remote_client_gets_no_flags_that_it_lacks(self, client, run):
        env = client.stand_in("""for word; do case $word in --default-mounts-file=* | --env-host=*)
            echo "Error: unknown flag: ${word%=*}" >&2; exit 125
        esac; done""")
        assert run.output(["echo", "ran"], env=env) == "ran\n"


class TestFaults:
    def test_missing_program_is_named(self, vitro, run, engine):
        env = {variable_of(engine): "/nonexistent/program"}
        error = run.error("true", env=env)
        assert error["kind"] == "engine_unavailable" and variable_of(engine) in error["hint"]
        [check, *_] = vitro.report("doctor", "--engine", engine, env=env,
                                   status=1)["engines"][0]["checks"]
        assert (check["name"], check["status"]) == ("program", "failed")

    @pytest.mark.parametrize("is_warm", [False, True], ids=["cold", "warm"])
    def test_daemon_that_is_starting_is_waited_for(self, client, run, is_warm):
        if is_warm:
            run(["true"])
        env = client.stand_in(f'if [ "$(wc -l <{client.log})" -le 2 ]; then {NO_DAEMON}; fi')
        assert run.output(["echo", "ran"], env=env) == "ran\n"

    def test_pull_that_meets_a_rate_limit_is_tried_again(self, vitro, client):
        env = client.stand_in("echo 'error from registry: over the pull rate limit' >&2; exit 1")
        assert "rate limit" in vitro.error_text("image", "pull", "127.0.0.1:9/image", env=env)
        assert sum(call.startswith(("pull", "image pull")) for call in client.calls()) == 4

    def test_doctor_does_not_measure_a_disk_that_may_not_be_the_stores(self, vitro, client, engine):
        env = client.stand_in(f"""[ "$1" != info ] || {{
                {client.path} "$@" | head -1
                echo '[[driver-type io.containerd.snapshotter.v1]]'; exit
            }}""")
        checks = vitro.report("doctor", "--engine", engine, env=env)["engines"][0]["checks"]
        assert {check["name"]: check["status"] for check in checks}["free disk"] == "skipped"

    def test_runtime_with_no_cpu_controller_leaves_that_limit_to_the_watchdog(self, client, run):
        env = client.stand_in("""case "$*" in *--cpu-quota*)
            echo 'the requested cgroup controller `cpu` is not available' >&2; exit 126
        esac""")
        limits = run.result(["true"], env=env)["limits"]
        assert [limits[name]["enforced_by"] for name in ("cpus", "pids")] == ["watchdog", "engine"]

    def test_unreachable_daemon_is_tried_four_times(self, vitro, client, run, engine):
        env = client.stand_in(NO_DAEMON)
        assert run.error("true", env=env)["kind"] == "engine_unavailable"
        assert client.calls() == ["image inspect"] * 4
        report = vitro.report("doctor", "--engine", engine, env=env, status=1)
        checks = report["engines"][0]["checks"]
        assert [check["name"] for check in checks if check["status"] == "failed"] == ["daemon"]

    def test_container_killed_in_mid_command_is_never_a_success_or_a_retry(self, client, run, work):
        running = run.spawn("echo ran >>/mnt/runs; cat", "--json", "-v", ".:/mnt:rw", stdin=PIPE)
        wait_for((work / "runs").exists, "the program to start")
        client("kill", *client.made_by_caller("ps"))
        report = schemas.parse("error", running.finish(status=125).stdout)
        assert report["error"]["kind"] == "transport" and (work / "runs").read_text() == "ran\n"

    def test_lost_connection_is_a_transport_error_and_ends_the_container(self, client, run, work,
                                                                         marker):
        env = client.stand_in(f'[ "$1" != run ] || echo $$ >{work}/client')
        running = run.spawn(marker.argv, "--json", env=env)
        marker.wait_for()
        leaks.kill(int((work / "client").read_text()))
        report = schemas.parse("error", running.finish(status=125).stdout)
        assert report["error"]["kind"] == "transport"
        marker.wait_until_gone()
        wait_for(lambda: not client.made_by_caller("ps", "--all"), "the container to go")

    def test_container_removed_behind_vitros_back_is_explained(self, vitro, client, sandbox):
        vitro("stop", sandbox.id)
        client("rm", f"vitro-{sandbox.id}")
        assert "vitro rm" in vitro.error_text("restart", sandbox.id)
