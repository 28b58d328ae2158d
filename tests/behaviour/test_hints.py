"""Common first mistakes get a hint that gives the fix."""

import os

import pytest

from support import trees

pytestmark = pytest.mark.trimmed_on("docker", "podman", "guest")


def make_program(path):
    trees.make(path.parent, {path.name: b"#!/bin/sh\necho ran\n"})
    path.chmod(0o755)


def test_bare_shell_at_a_terminal_suggests_it(launch, terminal):
    assert "-it" in terminal.show(launch.vitro, *launch.args(["sh"]))


def test_shell_with_a_script_gets_no_hint(shared, terminal):
    assert terminal.show(shared.vitro, *shared.args("true")) == ""
    assert shared(["sh"], input=b"true\n").err == ""


def test_local_program_suggests_copy_and_that_works(run, work):
    make_program(work / "a.out")
    assert "--copy ./a.out" in run(["./a.out"], status=127).err
    assert run.output(["./a.out"], "--copy", "./a.out") == "ran\n"


def test_arguments_without_a_program_are_told_about_the_entrypoint(run):
    assert "Entrypoint" in run(["--version"], status=127).err


def test_local_file_in_the_arguments_suggests_copy(run, work):
    make_program(work / "script.sh")
    said = run(["sh", "script.sh"], status=2).err
    assert "--copy" in said and "script.sh" in said.partition("--copy")[2]


def test_failure_with_the_file_copied_in_gets_no_hint(run, work):
    (work / "script.sh").write_text("exit 1\n")
    assert run(["sh", "script.sh"], "--copy", "script.sh", status=1).err == ""


@pytest.mark.parametrize("directory", [
    ".nvm/versions/node/v20.0.0/bin", ".pyenv/shims", "miniconda3/envs/work/bin",
])
def test_tool_from_a_version_manager_is_located_on_the_host(run, work, directory):
    tool = work.parent / "home" / directory / "managed-tool"
    make_program(tool)
    said = run([tool.name], env={"PATH": f"{tool.parent}:{os.environ['PATH']}"}, status=127).err
    assert str(tool) in said
    assert "--tool managed-tool" in said


def test_timeout_names_its_flag(launch):
    assert "--timeout" in launch(["guest", "idle"], "--timeout", "100ms", status=124).err


@pytest.mark.limits
def test_oom_kill_names_its_flag(run):
    assert "--memory" in run(["guest", "alloc", "128", "hold"], "--memory", "32m", status=137).err


@pytest.mark.kept_on("docker")
def test_program_that_makes_its_own_sandbox_is_told_why_it_cannot(run):
    assert "--no-sandbox" in run(["unshare", "-U", "true"], status=1).err
    assert "--no-sandbox" not in run("unshare -U true; true").err


@pytest.mark.tools
@pytest.mark.host_paths
@pytest.mark.parametrize("user", ["root", "nobody"])
def test_bubblewrap_is_told_why_it_cannot_start(run_on_host, user):
    said = run_on_host(["bwrap", "--bind", "/", "/", "true"], "--user", user, status=1).err
    assert "no new namespaces" in said
