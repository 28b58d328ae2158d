"""The examples and links of the README and the manual.

An example that needs a registry, another host, another engine or a person is only parsed.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
IN_SHELL = r"""
vitro() {
    local outside='--allow-host|--engine|--namespace|-it|docker:[^ ]*|node:20'
    local words=1
    [ "$1" != image ] || words=2
    if [[ " $* " =~ \ ($outside)\  || ( $1 =~ build|probe && " $* " != *" host "* ) ||
          "$*" == "run --image tool" || "$*" == "exec ls /app" ]]; then
        "$PROGRAM" "${@:1:words}" --help "${@:words+1}" >/dev/null
    else
        "$PROGRAM" "$@"
    fi
    case $? in 125|126|127) echo "vitro $*" >>"$FAILURES";; esac
}
docker() { cat >/dev/null; }
busybox ip link set lo up
"""
PROJECT = {
    "hello.c": "int main(void) { return 0; }\n",
    "Makefile": "test:\n\ttouch tested\n",
    "skill/install.sh": "#!/bin/sh\necho installed\n",
    "parser.c": "int main(int argc, char **argv) { return argv[argc][0]; }\n",
    "crash.bin": "x",
    "crashes/1": "x",
    "jobs.jsonl": '{"argv": ["true"]}\n',
}

pytestmark = [pytest.mark.any_engine, pytest.mark.native, pytest.mark.tools]


def examples_of(page):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text())
    return "".join(block for block in blocks if re.search("(?m)^vitro ", block))


@pytest.mark.root
@pytest.mark.parametrize("page", filter(examples_of, PAGES), ids=lambda page: page.name)
def test_examples_work(vitro, work, busybox_root, page):
    for name, text in PROJECT.items():
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_text(text)
        (work / name).chmod(0o755)
    vitro.tool("cc", "-o", "parser", "parser.c")
    script = examples_of(page)
    for image in {"alpine", "tools:1"} & set(script.split()):
        vitro.tool("tar", "-C", busybox_root, "-cf", "image.tar", ".")
        vitro("image", "import", "image.tar", image)
    failures = work.parent / "failures"
    done = vitro.tool("unshare", "--net", "bash", "-c", IN_SHELL + script, status=None,
                      env={"PROGRAM": str(vitro.path), "FAILURES": str(failures)})
    assert not failures.exists(), failures.read_text() + done.err
    assert "bash:" not in done.err


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in PAGES:
        text = re.sub(r"(?s)```.*?```", "", page.read_text())
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors_of(target), (page.name, path, anchor)


def test_readme_lists_each_page_once():
    listed = re.findall(r"(?m)^\| \[.*?\]\(docs/(.*?)\)", PAGES[0].read_text())
    assert sorted(listed) == [page.name for page in PAGES[1:]]
