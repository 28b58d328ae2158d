"""What a sandbox must not learn of this machine, tried with made-up secrets in private mounts."""

import tarfile
from io import BytesIO

import pytest

from support import machines, trees
from support.cli import Launcher

pytestmark = [pytest.mark.root, pytest.mark.host_paths]

native = pytest.mark.native

SETTINGS = {
    "npmrc": ("registry=https://ann:SECRET@tokens.example/npm/\n"
              "//tokens.example/:_authToken=SECRET\n; _auth = SECRET\n"
              "//tokens.example/:always-auth=true\n",
              "registry=https://tokens.example/npm/\n//tokens.example/:always-auth=true\n"),
    "pip.conf": ("[global]\nextra-index-url = http://SECRET@a.example/x@1 http://u:p@SECRET@b/",
                 "[global]\nextra-index-url = http://a.example/x@1 http://b/"),
    "gitconfig": ("[http]\n\textraHeader = Authorization: Bearer SECRET\n", "[http]\n"),
}


def with_local_etc(vitro, user="root"):
    return machines.with_mounts(vitro, "mount -n --bind etc /usr/local/etc", user=user)


@pytest.mark.parametrize("user", [
    pytest.param("root", marks=native), pytest.param("nobody", marks=native),
    pytest.param("root", marks=[pytest.mark.container, pytest.mark.podman], id="podman")])
class TestConfiguration:
    def test_package_managers_settings_lose_their_credentials(self, vitro, work, user):
        trees.make(work / "etc", {name: text.encode() for name, (text, _) in SETTINGS.items()})
        run = Launcher(with_local_etc(vitro, user), "run", ["--user", "1000"])
        seen = run.output(["cat", *(f"/usr/local/etc/{name}" for name in SETTINGS)])
        assert seen == "".join(kept for _, kept in SETTINGS.values())

    def test_private_settings_cannot_be_read_whoever_owns_them(self, vitro, work, user):
        etc = trees.make(work / "etc", {"app/key": b"SECRET", "keys/a": b"SECRET", "app/ok": b"ok"})
        (etc / "app/key").chmod(0o600)
        (etc / "keys").chmod(0o700)
        vitro.tool("chown", "-R", user, etc)
        run = Launcher(with_local_etc(vitro, user), "run")
        assert run.output("cat /usr/local/etc/*/*; true") == "ok"


@native
@pytest.mark.parametrize("mounted", ["/usr", "/usr/src"])
def test_root_inside_reads_no_private_file_anywhere_in_usr(vitro, work, mounted):
    """The directory that stands in for /usr gets this machine's programs as mounts of its own."""
    top = trees.make(work / "top", {"share/key": b"SECRET", "share/keys/a": b"SECRET",
                                    "share/ok": b"ok"})
    (top / "share/key").chmod(0o640)
    (top / "share/keys").chmod(0o700)
    steps = [f"{{ [ ! -d /usr/{name} ] || mount -n --mkdir --bind /usr/{name} top/{name}; }}"
             for name in ("bin", "sbin", "lib", "lib64") if mounted == "/usr"]
    sandbox = machines.with_mounts(vitro, *steps, f"mount -n --rbind top {mounted}").start()
    script = f"cd {mounted}/share; chmod 777 key keys; mv key k; echo ! >>ok; cat * keys/a; true"
    assert sandbox.output(script) == "ok!\n"
    assert b"SECRET" not in vitro("cp", sandbox.at(f"{mounted}/share"), "-", status=None).stdout


@pytest.mark.parametrize("flags", [(), ("--read-only",)])
def test_machines_hosts_file_stays_out(vitro, busybox, work, flags):
    (work / "hosts").write_text("127.0.0.1 localhost\n192.0.2.7 intranet.example\n")
    caller = machines.with_mounts(vitro, "mount -n --bind hosts /etc/hosts")
    hosts = Launcher(caller, "run", busybox).output("cat /etc/hosts", *flags)
    assert "localhost" in hosts and "intranet" not in hosts


def test_machines_name_servers_stay_out_without_a_network(run):
    assert run.output("cat /etc/resolv.conf; true") == ""


def test_change_to_the_hosts_file_is_in_the_diff_and_the_export(vitro, sandbox):
    sandbox("echo 192.0.2.7 planted >>/etc/hosts")
    assert sandbox.changes() == {"/etc/hosts": "modified"}
    with tarfile.open(fileobj=BytesIO(vitro("export", sandbox.id).stdout)) as tar:
        [hosts] = [entry for entry in tar if entry.name.endswith("etc/hosts")]
        assert b"planted" in tar.extractfile(hosts).read()


@pytest.mark.container
def test_file_in_a_containers_dev_is_in_the_diff(sandbox):
    sandbox("echo new >/dev/planted")
    assert sandbox.changes() == {"/dev/planted": "added"}


@pytest.mark.container
def test_export_of_a_container_on_host_has_the_hosts_files(vitro):
    """A tmpfs over each large part of /usr keeps the stream short."""
    large = vitro.tool("find", "/usr", "-mindepth", 1, "-maxdepth", 1, "-type", "d", "!", "-name",
                       "sbin").out.split()
    sandbox = vitro.start(*(f"--tmpfs={path}" for path in large))
    with tarfile.open(fileobj=BytesIO(vitro("export", sandbox.id).stdout)) as tar:
        assert "usr/sbin/chroot" in {name.removeprefix("./") for name in tar.getnames()}
