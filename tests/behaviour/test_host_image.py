"""The default image: this machine's system programs, and nothing private."""

import os
import pwd
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.host_paths

HELLO = '#include <stdio.h>\nint main(void) { puts("hello"); return 0; }\n'
OVERFLOW = "#include <stdlib.h>\nint main(int n, char **v) { return ((char *)malloc(1))[n]; }\n"
MEMORY = 256 << 20


def test_host_is_the_default_image(run_on_host):
    result = run_on_host.result("whoami; readlink -f /bin/sh")
    assert result["image"] == "host"
    assert result["stdout"].split() == ["root", os.path.realpath("/bin/sh")]


def test_homes_keys_and_state_are_absent(run_on_host, work):
    private = ["/etc/ssl/private", "/var/log", "/var/cache", "/run", "/home", "/root", Path.home(),
               work.parent]
    found = run_on_host.lines(["find", "/bin/sh", *private, "!", "-type", "d"], status=None)
    assert [path for path in found if path != "/run/.containerenv"] == ["/bin/sh"]


def test_accounts_are_made_up(run_on_host):
    inside = {line.split(":")[0] for line in run_on_host.lines(["cat", "/etc/passwd"])}
    people = {entry.pw_name for entry in pwd.getpwall() if 1000 <= entry.pw_uid < 60000}
    assert "root" in inside and not inside & people


def test_writes_to_the_usual_places_work_and_stay_inside(run_on_host, work, engine):
    name = work.parent.name
    directories = ["/tmp", "/opt"] + ["/usr/local", "/usr/local/bin"] * (engine == "native")
    run_on_host(f"for dir in ~ . {' '.join(directories)}; do mkdir -p $dir/{name} || exit; done")
    assert not [directory for directory in directories if Path(directory, name).exists()]
    assert not list(work.iterdir())


@pytest.mark.container
def test_write_to_usr_in_a_container_gets_a_hint(run_on_host, work):
    assert "--image" in run_on_host(["mkdir", f"/usr/local/{work.parent.name}"], status=1).err


@pytest.mark.container
@pytest.mark.tools
def test_global_npm_install_in_a_container_gets_the_hint(run_on_host, work):
    (work / "package.json").write_text('{"name": "sample", "version": "1.0.0"}')
    done = run_on_host("npm install -g --prefix /usr/local . || exit 1", "--copy", ".", status=1)
    assert "--prefix ~/.local" in done.err


@pytest.mark.tools
@pytest.mark.trimmed_on("sanitized", "podman")
class TestTools:
    @pytest.mark.parametrize("argv", [
        ["python3", "-c", "print(6*7)"],
        ["node", "-e", "console.log(6*7)"],
        ["perl", "-MPOSIX", "-E", "say 6*7"],
        ["awk", "BEGIN { print 6*7 }"],
    ], ids=lambda argv: argv[0])
    def test_interpreter_runs(self, run_on_host, argv):
        done = run_on_host(argv)
        assert (done.out, done.err) == ("42\n", "")

    def test_python_has_threads_semaphores_and_localhost(self, run_on_host):
        script = ("import multiprocessing, socket\n"
                  "print(multiprocessing.Pool(2).map(abs, [-1, -2]))\n"
                  "print(socket.gethostbyname('localhost'))")
        assert run_on_host.lines(["python3", "-c", script]) == ["[1, 2]", "127.0.0.1"]

    def test_c_program_compiles_and_runs(self, run_on_host, work):
        (work / "hello.c").write_text(HELLO)
        assert run_on_host.output("cc hello.c && ./a.out", "--copy", "hello.c") == "hello\n"
        assert os.listdir(work) == ["hello.c"]

    def test_git_commits(self, run_on_host):
        script = """git init -q -b main && : >file && git add file &&
                    git -c user.name=test -c user.email=test@localhost commit -qm first &&
                    git log --format=%s"""
        assert run_on_host.output(script) == "first\n"

    def test_asan_program_starts_and_reports_under_a_memory_limit(self, run_on_host, work):
        (work / "hello.c").write_text(HELLO)
        (work / "overflow.c").write_text(OVERFLOW)
        script = "for p in hello overflow; do cc -fsanitize=address $p.c && ./a.out; echo $?; done"
        result = run_on_host.result(script, "--copy", ".", "--memory", MEMORY)
        assert result["stdout"].split() == ["hello", "0", "1"], result["stderr"]
        assert "heap-buffer-overflow" in result["stderr"]

    def test_node_sees_its_limits(self, run_on_host):
        script = "node -p 'process.constrainedMemory()'; nproc"
        assert run_on_host.lines(script, "--memory", MEMORY, "--cpus", "1") == [str(MEMORY), "1"]

    def test_jvm_sizes_its_heap_to_the_limit(self, run_on_host):
        flags = run_on_host.output(["java", "-XX:+PrintFlagsFinal", "-version"], "--memory", MEMORY)
        assert int(re.search(r"\bMaxHeapSize +:?= (\d+)", flags)[1]) <= MEMORY
