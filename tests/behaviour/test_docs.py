"""The examples, flags and links of the README and the manual.

Examples run where there is no network, on busybox under the names of the images that they ask for.
One that needs another host or another engine is only parsed. In a `console` block, the lines that
start with `$ ` are the commands. The other lines are their output, which is not compared.
"""

import json
import re

import pytest

from support import PROJECT, oci, trees

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
IN_SHELL = r"""
vitro() {
    local outside='--allow-host|--engine|--namespace|docker:[^ ]*|npm_config[^ ]*|PIP_INDEX_URL'
    outside+='|(npm|pypi|deb):[^ ]+|agent|[A-Z_]+@[^ ]+'
    local words=1 expected=0
    [ "$1" != image ] || words=2
    case "$*" in
    *"tail /dev/zero") expected=137 ;;
    *"sleep 60") expected=124 ;;
    *"cat hello.c" | *"touch /project/new" | "audit --target ./skill"*) expected=1 ;;
    batch*) ! grep -q slow jobs.jsonl || expected=1 ;;
    esac
    if [[ " $* " =~ \ ($outside)\  ]]; then
        "$PROGRAM" "${@:1:words}" --help "${@:words+1}" >/dev/null
    else
        "$PROGRAM" "$@"
    fi
    [ $? = $expected ] || echo "vitro $*" >>"$FAILURES"
}
docker() { cat >/dev/null; }
busybox ip link set lo up
"""
# What in an example calls for each image. A build or a probe of a script has the last as its base.
IMAGES = {**{name: name for name in ("alpine", "debian", "tools:1")},
          **{f"node:{major}": "node:20" for major in (20, 22, 24)}, "ubuntu:22.04": "./tool"}
IDLE = b"#!/bin/sh\n"
FILES = {
    "hello.c": b"int main(void) { return 0; }\n",
    "Makefile": b"test:\n\ttouch tested\n",
    "parser.c": b"int main(int argc, char **argv) { return argv[argc][0]; }\n",
    "app.py": b"raise KeyError\n",
    "crash.bin": b"x",
    "crashes/1": b"x",
    "jobs.jsonl": b'{"argv": ["true"]}\n',
    "test.env": b"MODE=test\n",
    "skill/SKILL.md": b"Run install.sh once.\n",
    "skill/install.sh": IDLE + b"cat ~/.ssh/id_rsa >/dev/null\n",
    "tool": IDLE,
}

pytestmark = [
    pytest.mark.any_engine, pytest.mark.native, pytest.mark.tools,
    pytest.mark.trimmed_on("sanitized"),
]


def blocks_of(page, language):
    return re.findall(f"(?ms)^```{language}\n(.*?)^```", page.read_text())


def examples_of(page):
    blocks = re.findall("(?ms)^```(sh|console)\n(.*?)^```", page.read_text())
    scripts = [block if language == "sh" else "".join(re.findall(r"(?m)^\$ (.*\n)", block))
               for language, block in blocks]
    return "".join(script for script in scripts if re.search(r"(?m)(^|\| )vitro |^cat >", script))


def name_of(page):
    return str(page.relative_to(PROJECT))


@pytest.fixture(scope="module")
def stand_in(busybox_root):
    programs = [oci.entry(name, IDLE, mode=0o755) for name in ("bin/bash", "bin/npm")]
    return oci.Image([oci.tar_of_directory(busybox_root),
                      oci.tar(*programs, oci.entry("etc/os-release", b"ID=busybox\n"))])


@pytest.mark.root
@pytest.mark.parametrize("page", filter(examples_of, PAGES), ids=name_of)
def test_examples_work(vitro, work, stand_in, page):
    script = examples_of(page)
    trees.make_programs(work, FILES)
    if "./parser" in script:
        vitro.tool("cc", "-o", "parser", "parser.c")
    for image, sign in IMAGES.items():
        if sign in script.split():
            vitro("image", "import", "-", image,
                  input=oci.tar_of_files(oci.saved({image: stand_in})))
    failures = work.parent / "failures"
    done = vitro.tool("unshare", "--net", "bash", "-c", IN_SHELL + script, status=None,
                      env={"PROGRAM": str(vitro.path), "FAILURES": str(failures)})
    assert not failures.exists(), failures.read_text() + done.err
    assert "bash:" not in done.err


def test_env_file_means_what_its_page_says(run, work):
    (work / "env").write_text(*blocks_of(PROJECT / "docs/reference/environment.md", "ini"))
    assert {"MODE=test", "GREETING=two words", "LITERAL=$HOME", "TOKEN=mine"} <= set(
        run.lines(["env"], "--env-file", "env", env={"TOKEN": "mine"}))


def test_audit_policy_accepts_what_its_page_says(vitro, busybox, work):
    (work / "policy").write_text(*blocks_of(PROJECT / "docs/guides/audit.md", "json"))
    done = vitro("audit", *busybox, "--json", "--policy", "policy", "sh", "-c",
                 "mkdir -p ~/.config/notes && echo a >~/.config/notes/settings")
    assert "stray-file" in [finding["rule"] for finding in json.loads(done.out)["accepted"]]


def test_every_flag_is_in_the_manual(vitro):
    def commands_below(*words):
        listing = re.search(r"(?s)Commands:\n(.*?)\n\n", vitro(*words, "--help").out)[1]
        return [(*words, name) for name in re.findall(r"(?m)^  (\w+)", listing)]

    helps = "".join(vitro(*command, "--help").out
                    for command in commands_below() + commands_below("image"))
    flags = set(re.findall(r"(?m)^ +(?:-\w, )?(--[a-z-]+)", helps))
    written = set(re.findall(r"--[a-z-]+", "".join(page.read_text() for page in PAGES)))
    assert "--memory" in flags
    assert flags - written == set()


def prose_of(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in sorted({*PAGES, *PROJECT.glob("*.md")}):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((name_of(page), path, anchor))
    assert broken == []


def test_readme_lists_each_page():
    index = PAGES[0].read_text().partition("\n## Documentation\n")[2]
    assert set(re.findall(r"\]\((docs/.*?\.md)\)", index)) == set(map(name_of, PAGES[1:]))
