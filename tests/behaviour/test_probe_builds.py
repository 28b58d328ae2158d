"""Real targets, each detected, built and explored."""

import pytest

from support import trees
from support.probing import probe

pytest_plugins = ["support.build_fixtures"]
pytestmark = [
    pytest.mark.tools, pytest.mark.host_paths,
    pytest.mark.trimmed_on("sanitized", "docker", "podman"),
]

COMMANDER = """#!/usr/bin/env node
const { program, Option } = require('commander');
program.name('greet').version('2.0.1').helpCommand(false);
program.command('hello <name>').description('say hello')
  .addOption(new Option('--loud').env('GREET_LOUD')).action(name => console.log('hi', name));
program.parse();
"""
ARGPARSE = """import argparse
parser = argparse.ArgumentParser()
parser.add_subparsers(required=True).add_parser("add", help="add one").add_argument("thing")
if __name__ == "__main__":
    parser.parse_args()
"""
EXPRESS = """const app = require('express')();
app.get('/', (_, answer) => answer.send('<a href="/boom">x</a><a href="/after">y</a>'));
app.get('/boom', () => setImmediate(() => { throw new Error('last words') }));
app.get(['/health', '/after'], (_, answer) => answer.json({ fine: true }));
app.listen(3123);
"""


@pytest.fixture
def explore(vitro, work):
    """Builds on the host's programs. The image goes afterwards."""
    images = set()

    def run(target, *flags, base="host", **options):
        if isinstance(target, dict):
            target = trees.make_programs(work / "project", target)
        record = probe(vitro, "--base", base, *flags, target, **options)
        images.add(record.report.get("image"))
        return record

    yield run
    for image in images - {None}:
        vitro("image", "rm", image, status=None)


def test_git_lists_its_subcommands(base_image, explore):
    record = explore("/usr/bin/git", "--timeout", "5m", "--skip", "[!hi]*", "--skip", "i[!n]*",
                     "--skip", "in[!i]*", base=base_image("git"))
    assert record["target_type"] == "binary" and record["version"].startswith("git version")
    assert {"clone", "init", "add", "commit", "push", "log", "status"} <= set(record["subcommands"])
    assert "/etc/gitconfig" in record["config_files"]
    assert any(change["path"].endswith("/.git/HEAD") for change in record.call("init")["changes"])
    assert "FROM " in record.text("Dockerfile") and (record.directory / "build-log.txt").exists()


def test_commander_cli(explore, index):
    record = explore({"cli.js": COMMANDER, "package.json": {
        "name": "greet", "version": "2.0.1", "bin": "cli.js", "dependencies": {"commander": "*"}}},
        *index.flags, "--run", "hello you")
    assert (record["target_type"], record["version"]) == ("node-cli", "2.0.1")
    assert record["subcommands"] == ["hello"] and record["environment"] == ["GREET_LOUD"]
    assert "missing required argument" in record.output("hello")
    assert "hi you" in record.output("hello", "you")


@pytest.mark.kept_on("sanitized", "docker", "podman")
def test_argparse_cli_with_the_record_inside_the_project(explore):
    record = explore({"main.py": ARGPARSE}, "--out", "project/out", "--extract", "*")
    assert (record["target_type"], record["subcommands"]) == ("python-cli", ["add"])
    assert "required: thing" in record.output("add")
    assert [path.name for path in (record.directory / "extracted/app").iterdir()] == ["main.py"]


def test_express_server_that_crashes_is_restarted(explore, index):
    record = explore({"server.js": EXPRESS, "package.json": {
        "name": "site", "scripts": {"start": "node server.js"}, "dependencies": {"express": "*"}}},
        *index.flags)
    assert (record["target_type"], record["port"], record["restarts"]) == ("node-web", 3123, 1)
    assert [record.statuses[path] for path in ("/", "/health", "/api", "/boom", "/after")] == [
        200, 200, 404, None, 200]
    assert "X-Powered-By: Express" in record.text("web/root-response.txt")
    assert "after GET /boom" in record.text("crash-log.txt")
    assert "Error: last words" in record.text("crash-log.txt")


@pytest.mark.any_engine
@pytest.mark.parametrize("files", [
    {"package.json": {"name": "lib", "main": "a.js"},
     "a.js": "console.log('noise'); for (const name of ['one', 'two']) exports[name] = 1;"},
    {"package.json": {"name": "lib", "type": "module", "main": "a.js"},
     "a.js": "export const one = 1, two = 2;"},
    {"lib/__init__.py": "import os\nprint('noise')\none = two = _own = 1\n"},
], ids=["commonjs", "module", "python"])
def test_library_gives_its_names(explore, files):
    record = explore(files)
    assert record["target_type"].endswith("-library") and record["exports"] == ["one", "two"]
    assert record.text("library/exports.txt") == "one\ntwo\n"


@pytest.mark.any_engine
def test_shared_object_gives_its_names(explore, vitro, work):
    trees.make_programs(work, {"a.c": "static int own; int one(void) { return own; }"})
    vitro.tool("cc", "-shared", "-fPIC", "-o", "liba.so", "a.c")
    assert explore("./liba.so")["exports"] == ["one"]


@pytest.mark.any_engine
@pytest.mark.parametrize("files, cause", [({}, "empty"), ({"package.json": "{"}, "package.json")])
def test_bad_target_is_a_failed_build(explore, work, files, cause):
    (work / "project").mkdir()
    record = explore(files)
    assert record["status"] == "build_failed" and cause in record["message"]
    assert cause in record.text("build-log.txt") and cause in record.text("report.md")
    assert explore(files, "--strict", status=1)["runs"] is None


@pytest.mark.any_engine
@pytest.mark.parametrize("files", [
    {"main.py": "import absent_module\n" + ARGPARSE},
    {"package.json": {"bin": "a.js"}, "a.js": "require('absent_module')"},
], ids=["python", "node"])
def test_program_that_lacks_a_module_does_not_run(explore, files):
    record = explore(files, "--strict", status=1)
    assert record["runs"] is False and "absent_module" in record.text("cli/help.txt")


@pytest.mark.any_engine
def test_build_is_recorded_without_secrets_and_survives_a_usage_error(vitro, explore):
    record = explore({"hunter2hunter2": "#!/bin/sh\n"}, "--secret", "TOKEN",
                     env={"TOKEN": "hunter2hunter2"})
    assert "/app/***" in record.text("Dockerfile")
    assert "hunter2" not in record.text("Dockerfile") + record.text("build-log.txt")

    before = record.text("observations.jsonl")
    vitro.error("probe", "--base", "host", "--pull", "never", "--user", "no-such-user", "project")
    assert record.text("observations.jsonl") == before


@pytest.mark.any_engine
def test_image_alone_says_what_to_run(vitro, work, image_name):
    name = image_name()
    trees.make_programs(work / "project", {"package.json": {"main": "a.js"}, "a.js": (
        "require('http').createServer((_, answer) => answer.end()).listen(process.env.PORT)")})
    vitro("build", "--base", "host", "--type", "web", "-t", name, "project")
    record = probe(vitro, "--image", name)
    assert (record["target_type"], record.statuses["/"]) == ("web", 200)
    assert not (record.directory / "Dockerfile").exists()
