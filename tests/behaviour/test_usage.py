"""Help, the ways to spell a flag, and what a usage error gets."""

import re

import pytest

from support.cli import Launcher

pytestmark = [pytest.mark.any_user, pytest.mark.trimmed_on("docker", "podman")]

COMMANDS = ("run start exec cp ls inspect top stats logs diff export stop restart rm prune df mcp "
            "doctor")
REPORTING_COMMANDS = "run exec ls inspect top stats diff prune df doctor"
MIB = 1 << 20


def test_help_lists_every_command(vitro):
    assert set(COMMANDS.split()) <= set(vitro("--help").out.split())


@pytest.mark.any_engine
@pytest.mark.parametrize("command", COMMANDS.split())
def test_every_command_has_help_with_examples(vitro, command):
    text = vitro(command, "--help").out
    assert "--engine" in text
    assert f"vitro {command}" in text.lower().partition("example")[2]
    assert "--json" in text or command not in REPORTING_COMMANDS.split()


@pytest.mark.any_engine
@pytest.mark.parametrize("command, defaults", [
    ("run", ["2g", "2", "30s"]), ("audit", ["512m", "1", "5m"]), ("mcp", ["128m", "0.5", "30s"]),
])
def test_help_gives_the_defaults_of_that_command(vitro, command, defaults):
    text = vitro(command, "--help").out
    assert re.findall(r"--(?:memory|cpus|timeout) [A-Z].*\(default (.*)\)", text) == defaults


@pytest.mark.any_engine
def test_help_starts_with_own_flags_and_offers_none_that_is_refused(vitro):
    flags = re.findall(r"(?m)^  (?:-., |    )(--[\w-]+)", vitro("repro", "--help").out)
    assert flags[0] == "--input" and "--no-stdin" in flags
    assert not {"--interactive", "--tty", "--stdio"} & set(flags)


def test_version_is_printed(vitro):
    assert re.search(r"\d+\.\d+", vitro("--version").out)


def test_no_command_is_a_usage_error(vitro):
    assert "run" in vitro(status=125).err


def test_misspelt_command_gets_a_suggestion(vitro):
    said = vitro.error_text("inspcet")
    assert "inspcet" in said and "inspect" in said


def test_misspelt_flag_gets_a_suggestion(run):
    error = run.error("true", "--memroy", "1g")
    assert error["kind"] == "usage"
    assert "--memroy" in error["message"] and "--memory" in error["stderr"]


def test_flag_without_its_value_is_named(vitro):
    assert "--memory" in vitro.error_text("run", "--memory")


@pytest.mark.parametrize("command", "exec cp inspect top logs diff export stop restart rm".split())
def test_missing_operand_is_a_usage_error(vitro, command):
    assert command in vitro.error_text(command)


def test_run_needs_a_program_when_the_image_has_none(vitro, busybox):
    assert vitro.error("run", *busybox)["kind"] == "usage"


@pytest.mark.any_engine
@pytest.mark.parametrize("flag, values", {
    "--memory": ["lots", "12q", "-5m", "0", "1k", "nan", "99999999999999999999g"],
    "--disk": ["big", "1.2.3g"],
    "--cpus": ["many", "0", "-1", "nan", "1,5"],
    "--pids-limit": ["some", "0", "1.5"],
    "--timeout": ["soon", "-1", "5 parsecs", "inf"],
    "--max-output": ["all"],
    "--network": ["wifi"],
    "--engine": ["steam"],
    "-p": ["http", "70000:80", "8080:0", "8080:"],
    "-e": ["=value"],
    "-v": [".:relative", ".:/mnt:rx"],
    "--tmpfs": ["relative", "/mnt:size=huge", "/mnt:bogus"],
}.items(), ids=lambda value: value if isinstance(value, str) else "")
def test_bad_value_is_named_before_anything_starts(run, flag, values):
    for value in values:
        error = run.error("true", flag, value)
        assert error["kind"] in ("usage", "bad_input"), value
        assert flag in error["stderr"] or value in error["stderr"]
    assert not list(run.vitro.home.glob("*/*"))


@pytest.mark.parametrize("flag, example", [("--memory", r"\d[mg]"), ("--timeout", r"\d(ms|s|m)")])
def test_bad_quantity_gets_an_example(run, flag, example):
    error = run.error("true", flag, "plenty")
    assert "plenty" in error["message"]
    assert re.search(example, error["stderr"])


@pytest.mark.parametrize("flags", [
    ["--copy", "absent"],
    ["--env-file", "absent"],
    pytest.param(["-v", "./absent:/mnt"], marks=pytest.mark.host_paths),
    pytest.param(["--allow-path", "absent"], marks=pytest.mark.host_paths),
], ids=lambda flags: flags[0])
def test_missing_path_is_named_and_not_made(run, work, flags):
    error = run.error("true", *flags)
    assert error["kind"] == "no_such_path" and "absent" in error["message"]
    assert not (work / "absent").exists()


@pytest.mark.host_paths
def test_rootfs_must_be_a_directory(vitro, work):
    (work / "root.tar").touch()
    assert vitro.error("run", "--rootfs", "absent", "true")["kind"] == "no_such_path"
    assert "root.tar" in vitro.error("run", "--rootfs", "root.tar", "true")["message"]


@pytest.mark.host_paths
def test_image_and_rootfs_exclude_each_other(vitro, busybox_root):
    error = vitro.error("run", "--image", "host", "--rootfs", busybox_root, "true")
    assert error["kind"] == "usage"


def test_engine_flag_overrides_the_environment(run, engine):
    steam = {"VITRO_ENGINE": "steam"}
    assert "steam" in run.error_text("true", env=steam)
    assert run.result("true", "--engine", engine, env=steam)["engine"] == engine


@pytest.mark.native
def test_auto_takes_the_native_engine_first(run):
    assert run.result("true", "--engine", "auto")["engine"] == "native"


@pytest.mark.host_paths
def test_default_image_comes_from_the_environment(vitro):
    run = Launcher(vitro, "run")
    malformed = {"VITRO_IMAGE": "Not An Image"}
    assert "Not An Image" in run.error_text("true", env=malformed)
    assert run.result("true", "--image", "host", env=malformed)["image"] == "host"


@pytest.mark.any_engine
def test_sizes_are_the_same_however_they_are_spelt(run):
    for memory, disk in [("512m", "512M"), ("512MB", "512MiB"), ("0.5g", str(512 * MIB))]:
        limits = run.result("true", f"--memory={memory}", "--disk", disk)["limits"]
        assert limits["memory"]["value"] == limits["disk"]["value"] == 512 * MIB


def test_flags_after_the_program_are_the_programs(vitro, busybox, shared):
    program = ["guest", "print", "--json", "--help", "--", "-t"]
    expected = "[--json]\n[--help]\n[--]\n[-t]\n"
    assert vitro("run", *busybox, *program).out == expected
    assert shared.vitro("exec", shared.id, *program).out == expected


def test_control_characters_in_an_error_do_not_reach_the_terminal(run, terminal):
    shown = terminal.show(run.vitro, *run.args("true", "--copy", "a\x1b[5mb\x07"), status=125)
    assert "[5mb" in shown
    assert "\x1b[5m" not in shown and "\x07" not in shown


def test_report_that_cannot_be_written_is_a_failure(vitro):
    with open("/dev/full", "wb") as full:
        assert vitro("ls", "--json", stdout=full, status=125).err.startswith("vitro: ")
