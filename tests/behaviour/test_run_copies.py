"""--copy and --copy-out."""

import pytest

from support import trees
from support.trees import Link

pytestmark = pytest.mark.trimmed_on("docker")


def test_file_or_directory_contents_go_to_the_work_directory(run, work):
    trees.make(work, {"one": b"1", "project/.two": b"2", "project/src/three": b"3"})
    flags = ["--copy", "one", "--copy", "project", "-w", "/job"]
    assert run.output("cat /job/one /job/.two /job/src/three", *flags) == "123"


def test_destination_is_absolute_or_starts_from_the_work_directory(run, work):
    trees.make(work, {"one": b"1", "project/two": b"2"})
    flags = ["--copy", "one:/srv/note", "--copy", "project:/opt/app", "--copy", "project:sub"]
    assert run.output("cat /srv/note /opt/app/two /sandbox/sub/two", *flags) == "122"


def test_copy_keeps_modes_and_is_the_workloads_to_change(run, work):
    trees.make(work, {"project/script": b"#!/bin/sh\nstat -c '%a %u' $0; rm $0\n"})
    (work / "project/script").chmod(0o750)
    assert run.output(["./script"], "--copy", "project") == "750 0\n"
    assert (work / "project/script").exists()


def test_copy_never_follows_a_link_inside_the_source(run, work):
    trees.make(work, {"private": b"private", "project/up": Link("../private"),
                      "project/directory": Link(str(work))})
    lines = run.lines("readlink up; readlink directory; cat up; true", "--copy", "project")
    assert lines == ["../private", str(work)]


def test_start_copies_in_before_the_main_program(start, work):
    trees.make(work, {"note": b"copied\n"})
    start("--copy", "note", program="cat note; guest idle").wait_for_log("copied")


def test_copy_out_takes_files_and_directories(launch, work):
    script = "echo -n 1 >report; mkdir -p /tmp/out/sub; echo -n 2 >/tmp/out/sub/file"
    launch(script, "--copy-out", "report:report.txt", "--copy-out", "/tmp/out:results")
    assert trees.read(work) == {"report.txt": b"1", "results/sub/file": b"2"}


def test_copy_out_happens_after_a_failure(run, work):
    run("echo -n partial >log; kill -SEGV $$", "--copy-out", "log:log", status=139)
    assert trees.read(work) == {"log": b"partial"}


def test_copy_out_happens_after_a_timeout(run, work):
    run.timed_out("echo -n partial >log; echo written; guest idle", "written\n",
                  "--copy-out", "log:log")
    assert trees.read(work) == {"log": b"partial"}


def test_failed_copy_out_loses_neither_the_result_nor_the_other_copies(launch, work):
    result = launch.result("echo ran", "--copy-out", "/absent:a", "--copy-out", "/srv/note:b")
    assert (result["exit_code"], result["stdout"]) == (0, "ran\n")
    assert result["copy_error"]["kind"] == "no_such_path"
    assert trees.read(work) == {"b": b"from the image\n"}


def test_failed_copy_out_is_reported_and_keeps_the_programs_failure(shared):
    assert "/absent" in shared("true", "--copy-out", "/absent:a", status=125).err
    assert "/absent" in shared("exit 3", "--copy-out", "/absent:a", status=3).err
