"""Copies from and to pipes and descriptors, and copies that are interrupted."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import trees
from support.timing import BULK_BYTES, wait_for

pytestmark = pytest.mark.trimmed_on("docker", "guest")


def bash(vitro, script, **options):
    return vitro.tool("bash", "-c", f'vitro() {{ "$0" "$@"; }}; {script}', vitro.path, **options)


@pytest.mark.trimmed_on("sanitized", "podman", "guest")
@pytest.mark.parametrize("script, expected", [
    ("echo x | vitro cp /dev/stdin {}", "x\n"),
    ("vitro cp <(echo x) {}", "x\n"),
    ("vitro cp /proc/self/fd/7 {} 7<<<x", "x\n"),
    ("mkfifo fifo; echo x >fifo & vitro cp fifo {}", "x\n"),
    ("seq 2 >file; (read -r _; vitro cp /dev/stdin {}) <file", "2\n"),
    ("vitro cp /dev/stdin {} </dev/null", ""),
    ("vitro cp /proc/sys/kernel/ostype {}", "Linux\n"),
])
def test_stream_arrives_as_a_plain_file(vitro, shared, script, expected):
    bash(shared.vitro, script.format(shared.at("a")))
    assert shared.output("test -f a && test ! -L a && cat a && rm a") == expected


@pytest.mark.parametrize("mode", ["ab", "r+b"], ids=["grows", "rewritten"])
def test_file_behind_a_descriptor_may_grow_but_not_be_rewritten(shared, work, mode):
    (work / "log").write_bytes(b"skipped" + bytes(BULK_BYTES))
    with open(work / "log", "rb", 0) as source, open(work / "log", mode, 0) as log:
        start = source.seek(len("skipped"))
        copy = shared.vitro.spawn("cp", "/dev/stdin", shared.at("log"), stdin=source)
        while copy.process.poll() is None:
            if source.tell() > start:
                log.write(b"one more line\n")
                time.sleep(0.001)
    if mode == "ab":
        copy.finish()
        copied = shared.vitro("cp", shared.at("log"), "/dev/stdout").stdout
        is_prefix = (work / "log").read_bytes().startswith(copied, start)
        assert is_prefix and len(copied) >= BULK_BYTES
        shared("rm log")
    else:
        assert "changed while it was read" in copy.finish(status=125).err


def test_copy_flag_takes_streams(vitro, busybox):
    flags = " ".join(map(str, busybox))
    done = bash(vitro, f"seq 100000 | vitro run {flags} --copy /dev/stdin:a --copy <(echo y):d/b "
                "--copy /proc/sys/kernel/ostype -- sh -c 'wc -l <a; cat d/b ostype'")
    assert done.out.split() == ["100000", "y", "Linux"]


def test_endless_source_is_refused_or_meets_the_disk_limit(vitro, start, busybox):
    sandbox = start("--disk", "4m")
    assert "device" in vitro.error_text("cp", "/dev/zero", sandbox.at("a"))
    assert "device" in vitro.error_text("run", *busybox, "--copy", "/dev/zero:a", "true")
    for command in (f"cp /dev/stdin {sandbox.at('a')}",
                    f"run {' '.join(map(str, busybox))} --copy /dev/stdin:a --disk 4m true"):
        done = bash(vitro, f"yes | head -c 64M | vitro {command}", status=125)
        assert "disk limit" in done.err
    assert sandbox.output(["ls", "-A"]) == ""


@pytest.mark.trimmed_on("sanitized", "podman", "guest")
def test_file_can_be_copied_to_a_descriptor(shared, work):
    shared("printf x | dd of=/sparse bs=1 seek=300000; ln -sf sparse /link")
    assert shared.vitro("cp", shared.at("/link"), "/dev/stdout").stdout == bytes(300000) + b"x"
    bash(shared.vitro, f"echo first >log; vitro cp {shared.at('/srv/note')} /dev/fd/5 5>>log")
    assert (work / "log").read_text() == "first\nfrom the image\n"
    assert "tar stream" in shared.vitro.error_text("cp", shared.at("/srv"), "/dev/stdout")


def is_writing_in(process, directory):
    with contextlib.suppress(OSError):
        return any(os.readlink(fd).startswith(f"{directory}/") and fd.stat().st_size > 0
                   for fd in Path(f"/proc/{process.pid}/fd").iterdir())


@pytest.mark.trimmed_on("sanitized", "podman", "guest")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("before", [{}, {"big": b"old"}], ids=["new", "replacing"])
def test_interrupted_copy_out_leaves_the_old_file_or_all_of_the_new(shared, work, number, before):
    shared(f"[ -e /big ] || head -c {BULK_BYTES} /dev/zero >/big")
    trees.make(work, before)
    copy = shared.vitro.spawn("cp", shared.at("/big"), ".")
    while copy.process.poll() is None and not is_writing_in(copy.process, work):
        pass
    copy.signal(number)
    copy.finish(status=None)
    is_right = trees.read(work) in (before, {"big": bytes(BULK_BYTES)})
    assert is_right, {path.name: path.stat().st_size for path in work.iterdir()}


@pytest.mark.parametrize("name", ["old", "new"])
def test_copy_in_shows_nothing_of_a_file_until_it_is_whole(vitro, sandbox, name):
    sandbox("echo old >old")
    copy = vitro.spawn("cp", "-", sandbox.at("."), stdin=subprocess.PIPE)
    copy.write(trees.pack({name: bytes(16 << 20)})[:12 << 20])
    assert sandbox.output("ls; cat old") == "old\nold\n"
    copy.signal(signal.SIGKILL)
    wait_for(lambda: sandbox.output("ls -A; cat old") == "old\nold\n", "the old file alone")
