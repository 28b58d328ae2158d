"""What `vitro build` takes a target for. The base has no runtime, so each build ends early."""

import os
import struct

import pytest

from support import trees
from support.targets import Builder

pytest_plugins = ["support.build_fixtures"]
pytestmark = [pytest.mark.any_engine, pytest.mark.host_paths]

SERVER = "const app = require('express')(); app.listen(3000)"
EXPRESS = {"dependencies": {"express": "4"}}
SCRIPT = "import argparse\nargparse.ArgumentParser().parse_args()\n"
FLASK = "from flask import Flask\napp = Flask(__name__)\n"
TARGETS = {
    "bin": ({"package.json": {"bin": "./cli"}, "cli.js": ""}, "node-cli", "node /app/cli.js"),
    "own bin": ({"package.json": {"name": "@me/b", "bin": {"a": "a.js", "b": "b.js"}},
                 "a.js": "", "b.js": ""}, "node-cli", "node /app/b.js"),
    "bin outside": ({"package.json": {"bin": "../../a.js"}, "a.js": ""},
                    "node-cli", "node /app/a.js"),
    "bin to build": ({"package.json": {"bin": "dist/a.js", "scripts": {"build": "tsc"}}},
                     "node-cli", "node /app/dist/a.js"),
    "byte order mark": ({"package.json": b'\xef\xbb\xbf{"bin": "a.js",\r\n"author": "Jos\xe9"}',
                         "a.js": ""}, "node-cli", "node /app/a.js"),
    "main": ({"package.json": {"main": "lib"}, "lib/index.js": "exports.a = 1"},
             "node-library", "/app/lib/index.js"),
    "exports": ({"package.json": {"exports": {".": {"import": "./a.mjs"}}}, "a.mjs": "export {}"},
                "node-library", "/app/a.mjs"),
    "express": ({"package.json": {"main": "index.js", **EXPRESS}, "server.js": SERVER},
                "node-web", "node /app/server.js"),
    "start file": ({"package.json": {"scripts": {"start": "node ./bin/www"}, **EXPRESS},
                    "bin/www": ""}, "node-web", "node /app/bin/www"),
    "start script": ({"package.json": {"scripts": {"start": "A=1 node x"}, **EXPRESS}},
                     "node-web", "npm start --"),
    "loose server": ({"x.js": "require('http').createServer().listen(1)"},
                     "node-web", "node /app/x.js"),
    "argparse": ({"helper.py": "def a(): pass", "tool.py": SCRIPT, "test_a.py": SCRIPT},
                 "python-cli", "python3 /app/tool.py"),
    "__main__": ({"src/tool/__init__.py": "", "src/tool/__main__.py": "", "requirements.txt": ""},
                 "python-cli", "python3 -m tool"),
    "module": ({"tool/__init__.py": "A = 1"}, "python-library", "tool"),
    "flask": ({"app.py": FLASK, "cli.py": SCRIPT},
              "python-web", "python3 -m flask --app app run --port 8080"),
    "flask that runs": ({"app.py": FLASK + "app.run()"}, "python-web", "python3 /app/app.py"),
    "fastapi": ({"web/main.py": "import fastapi\napi = fastapi.FastAPI()", "web/__init__.py": ""},
                "python-web", "python3 -m uvicorn web.main:api --port 8080"),
    "flask that runs others": ({"app.py": FLASK + "subprocess.run(x)"},
                               "python-web", "python3 -m flask --app app run --port 8080"),
    "fastapi from a function": ({"main.py": "def make():\n return FastAPI()\napp = make()"},
                                "python-web", "python3 -m uvicorn main:app --port 8080"),
    "fastapi factory": ({"main.py": "# FastAPI()\ndef make():\n return FastAPI()"},
                        "python-web", "python3 -m uvicorn main:make --port 8080 --factory"),
    "django": ({"manage.py": "import django"},
               "python-web", "python3 /app/manage.py runserver 8080 --noreload"),
    "django in a directory": ({"site/manage.py": "import django", "requirements.txt": ""},
                              "python-web",
                              "python3 /app/site/manage.py runserver 8080 --noreload"),
    "imported application": ({"run.py": "from elsewhere import app\napp.run(port=80)"},
                             "python-web", "python3 /app/run.py"),
}
BAD_TARGETS = {
    "is empty": {".git/HEAD": ""},
    "not valid JSON: line 2": {"package.json": '{"name": "x",\n}'},
    "does not hold a JSON object": {"package.json": "[]"},
    "UTF-16": {"package.json": "{}".encode("utf-16")},
    "names gone.js, which is not there": {"package.json": {"bin": "gone.js"}},
    "names a.js, which is not there": {"package.json": {"bin": "a.js"}, "a.js": "",
                                       ".dockerignore": "*.js"},
    "which file starts": {"package.json": {"bin": 7, "main": [], "scripts": "x"}},
    "package.json suggests Node, and setup.py suggests Python": {
        "package.json": {}, "setup.py": ""},
    "no program at its top": {"README": "words"},
    "more than one program, such as a and b": {"a": "#!/bin/sh", "b": "#!/bin/sh"},
    "damaged or cut short": {"a": b"\x7fELF\2\1"},
    "another architecture: RISC-V": {
        "a": struct.pack("<16sHH", b"\x7fELF\2\1\1", 2, 243).ljust(64, b"\0")},
}


@pytest.fixture
def nowhere(vitro):
    """Has no base, so it must fail before it needs one."""
    return Builder(vitro, "tool", "absent")


@pytest.mark.parametrize("case", TARGETS)
def test_the_type_and_the_command_are_found(on_busybox, work, case):
    files, kind, command = TARGETS[case]
    report = on_busybox(trees.make(work, files), status=1)
    assert report["target_type"] == kind and report["evidence"]
    assert (" ".join(report["command"]) or report["module"]) == command
    assert "--base" in report["failure"]["hint"]


def test_type_settles_what_is_unclear_and_overrides_what_is_not(on_busybox, work):
    trees.make(work, {"package.json": {"bin": "a.js", "main": "a.js", **EXPRESS}, "a.js": "",
                      "requirements.txt": "", "tool.py": SCRIPT})
    assert "--type" in on_busybox.error(".")["hint"]
    for chosen, kind in {"python": "python-cli", "node-web": "node-web",
                         "node-library": "node-library", "node": "node-cli"}.items():
        report = on_busybox(".", "--type", chosen, status=1)
        assert report["target_type"] == kind
    assert "--type web" in report["notes"][0]


@pytest.mark.parametrize("cause", BAD_TARGETS)
def test_a_bad_target_is_refused_with_its_cause(nowhere, work, cause):
    error = nowhere.error(trees.make(work, BAD_TARGETS[cause]))
    assert error["kind"] == "bad_input" and cause in error["message"]


def test_a_manifest_that_is_a_pipe_or_leads_outside_is_not_read(nowhere, work):
    (work / "outside.json").write_text("not JSON")
    target = trees.make(work / "target", {})
    (target / "package.json").symlink_to(work / "outside.json")
    os.mkfifo(target / "requirements.txt")
    assert "no package.json" in nowhere.error(target)["message"]


@pytest.mark.parametrize("file, base", [("a.js", "node:lts-slim"), ("a.py", "python:3.12-slim"),
                                        ("a.sh", "ubuntu:22.04")])
def test_each_type_has_its_default_base(vitro, work, file, base):
    trees.make(work, {file: "#!/bin/sh"})
    error = Builder(vitro, "tool", None).error(file)
    assert error["kind"] == "no_such_image" and base in error["message"]


@pytest.mark.parametrize("args, kind, words", [
    (["."], "usage", "needs a name"),
    (["-t", "a", "no-such-target"], "no_such_path", "no-such-target"),
    (["-t", "a", "--type", "rust", "."], "usage", "--type"),
    (["-t", "a", "--build-arg", "A=1", "."], "usage", "Dockerfile"),
    (["-t", "a", "--base", "b", "-f", "c", "."], "usage", "exclude each other"),
    (["-t", "a", "--engine", "local", "."], "engine_unavailable", "no images"),
])
def test_a_usage_error_is_explained(vitro, args, kind, words):
    error = vitro.error("build", "--pull=never", *args)
    assert error["kind"] == kind and words in error["message"]
