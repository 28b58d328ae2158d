"""The files and the summary of `vitro audit`, as other people's readers see them."""

import base64
import hashlib
import json
import re
import subprocess
from html.parser import HTMLParser
from urllib.parse import unquote

import jsonschema
import pytest

from support import PROJECT, npm, trees
from support.terminal import Terminal

pytestmark = [pytest.mark.any_engine, pytest.mark.tools]

ODD = ("<u>ODD</u> &lt; \"' [ODD](https://a.example) www.a.example @ODD | \\| {0} ]]> *x* "
       "\x1b[31m \u202e \uffff \U000e0041 ` " + "`" * 300 + "\n```\n# ODD")
UNFIT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\uffff\U000e0041]")
ODD_FILE = "a:b #[1].sh"
FILES = ["r.html", "r.md", "r.json", "r.sarif", "r.xml"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.prose, self.text, self.in_code = set(), set(), "", "", 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}
        self.in_code += tag == "code"

    def handle_endtag(self, tag):
        self.in_code -= tag == "code"

    def handle_data(self, data):
        self.text += data
        self.prose += "" if self.in_code else data


@pytest.fixture
def odd(audit, work):
    """A failing run with odd text in its arguments, output, file names and diffs."""
    trees.make_programs(work / "my skill", {ODD_FILE: "\ncd /home/alice/x\n"})
    script = ('printf "error: %s\\0\\n" "$1"; echo "$1" > ~/.profile; mkdir /opt; '
              'touch "/opt/$(echo "$1" | tr / _ | head -c 120)"')
    done = audit(["sh", "-c", script, "sh", ODD], "--target", "my skill",
                 *(f"--report={name}" for name in FILES), status=1)
    return {"summary": done.out, **{name[2:]: (work / name).read_text() for name in FILES}}


def suites_of(xml):
    from junitparser import JUnitXml
    return list(JUnitXml.fromstring(xml.encode()))


def outcomes(suite):
    return {case.name: type(result).__name__ for case in suite for result in case.result}


def test_no_format_has_a_control_or_an_invisible_character(odd):
    for form, text in odd.items():
        assert "ODD" in text and not UNFIT.search(text), form
    assert not UNFIT.search(json.dumps(json.loads(odd["sarif"]), ensure_ascii=False))


def test_page_is_inert_and_allows_only_its_own_style(odd):
    page = Page(odd["html"])
    assert not page.tags & {"u", "a", "script", "img", "link", "iframe"}
    assert page.attributes <= {
        "lang", "charset", "http-equiv", "content", "name", "class", "id", "open", "title", "role",
        "viewbox", "d", "points", "preserveaspectratio", "aria-hidden", "aria-label"}
    assert "<u>ODD</u> &lt;" in page.text and "\\x1b[31m \\u202e" in page.text
    style = re.search("<style>(.*?)</style>", odd["html"], re.S)[1]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert re.search("default-src 'none'; style-src 'sha256-(.*?)'", odd["html"])[1] == digest
    assert odd["html"].index("<h1>Fail</h1>") < odd["html"].index("<h2>")


def test_markdown_keeps_the_workloads_text_in_code(odd):
    page = Page(subprocess.run(
        ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"],
        input=odd["md"], capture_output=True, text=True, check=True).stdout)
    assert "table" in page.tags and not page.tags & {"u", "a", "em", "img"}
    assert "<u>ODD</u> &lt;" in page.text
    assert not re.search("ODD|example|[`|]", page.prose)


def test_junit_has_a_case_for_each_rule(odd):
    (suite,) = suites_of(odd["xml"])
    assert suite.tests == len(list(suite)) == len(json.loads(odd["json"])["rules"])
    assert outcomes(suite)["persistence"] == "Failure" and suite.failures == 1
    assert "stray-file" not in outcomes(suite)


@pytest.mark.trimmed_on("sanitized")
def test_sarif_is_valid_and_points_at_the_line(odd, work, build):
    (run,) = json.loads(odd["sarif"])["runs"]
    results = {result["ruleId"]: result for result in run["results"]}
    place = results["hardcoded-path"]["locations"][0]["physicalLocation"]
    assert place == {"artifactLocation": {"uri": "my%20skill/a%3Ab%20%23%5B1%5D.sh"},
                     "region": {"startLine": 2}}
    assert (work / unquote(place["artifactLocation"]["uri"])).exists()
    assert (results["persistence"]["level"], results["stray-file"]["level"]) == ("error", "warning")
    assert "\\[ODD\\](" in results["output-warning"]["message"]["text"]
    assert "{{0}}" in results["output-warning"]["message"]["text"]

    with npm.installed(PROJECT / "tests/sarif-validator", build / "sarif-validator") as directory:
        package = directory / "node_modules/@microsoft/sarif-multitool-linux"
        schema = json.loads((package / "sarif-2.1.0.json").read_text("utf-8-sig"))
    validator = jsonschema.validators.validator_for(schema)(schema)
    validator.validate(json.loads(odd["sarif"]))
    assert not validator.is_valid(json.loads(odd["sarif"].replace(':"error"', ':"dire"')))


def test_clean_run_ends_in_a_clean_pass(audit):
    assert audit("ls /").out.splitlines()[0] == "Pass: No findings."


def test_incomplete_never_reads_as_success(audit, work):
    part = "/".join(["n" * 250] * 14)
    too_deep = (f"mkdir d; for i in 1 2 3 4 5 6; do mkdir -p e/{part}; mv d e/{part}; mv e d; "
                "done")
    audit(too_deep, "--report", "r.xml", "--report", "r.sarif", "--fail-on", "never", status=1)
    (suite,) = suites_of((work / "r.xml").read_text())
    assert outcomes(suite)["not-observed"] == "Error" and suite.errors == 1
    (run,) = json.loads((work / "r.sarif").read_text())["runs"]
    assert run["invocations"][0]["executionSuccessful"] is False
    assert run["results"][0]["level"] == "error"


def test_matrix_sets_the_images_side_by_side(vitro, work):
    done = vitro("audit", "--image", "host", "--image", "host",
                 *(f"--report={name}" for name in FILES), "true")
    assert re.search(r"Image +Verdict .*\n( +host +pass +exit 0 .*\n){2}", done.out)
    assert "| Verdict | **Pass** | **Pass** |" in (work / "r.md").read_text()
    assert (work / "r.html").read_text().count("<section") == 2
    assert len(suites_of((work / "r.xml").read_text())) == 2
    assert len(json.loads((work / "r.sarif").read_text())["runs"]) == 2
    assert len((work / "r.json").read_text().splitlines()) == 2


def test_matrix_goes_on_past_an_image_that_cannot_start(vitro, work):
    done = vitro("audit", "--pull", "never", "--image", "absent", "--image", "host",
                 *(f"--report={name}" for name in FILES), "true", status=125)
    assert "cannot audit on absent" in done.err
    assert re.search(r"\n +absent +incomplete +no result .*\n +host +pass +exit 0 ", done.out)
    assert "| Verdict | **Incomplete** | **Pass** |" in (work / "r.md").read_text()
    assert (work / "r.xml").read_text().count("<error ") == 1
    runs = json.loads((work / "r.sarif").read_text())["runs"]
    assert [run["invocations"][0]["executionSuccessful"] for run in runs] == [False, True]
    hole, report = map(json.loads, (work / "r.json").read_text().splitlines())
    assert (hole["image"], hole["error"]["kind"]) == ("absent", "no_such_image")
    assert report["verdict"] == "pass"


@pytest.mark.trimmed_on("sanitized")
def test_colour_is_for_terminals_that_want_it(vitro, audit):
    for setting, is_coloured in [("NO_COLOR=", True), ("NO_COLOR=1", False), ("TERM=dumb", False)]:
        terminal = Terminal()
        shown = terminal.show(vitro.under("env", "TERM=xterm", "NO_COLOR=", setting),
                              *audit.args("true"))
        terminal.close()
        assert "Pass" in shown and ("\x1b[1;32mPass" in shown) == is_coloured


def test_deep_trees_stay_shallow_and_whole(audit, work):
    trees.make_programs(work / "t", {"down": '#!/bin/sh\nmkdir d; cd d; : > f; : > d.x\n'
                                             '[ $1 = 0 ] || /sandbox/down $(($1 - 1))\n:\n'})
    audit(["./down", "30"], "--target", "t", "--report", "r.html", "--report", "r.json")
    html, report = (work / "r.html").read_text(), json.loads((work / "r.json").read_text())
    assert html.count('class="mark added"') == report["counts"]["added"] == 93
    assert html.count("<small>pid ") == len(report["commands"]) > 30
    depth = 0
    for tag in re.findall("</?ul>", html):
        depth += 1 if tag == "<ul>" else -1
        assert depth <= 13
