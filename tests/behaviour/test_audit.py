"""The flags of `vitro audit`, what it leaves behind, and its MCP tool."""

import json
import signal

import pytest

from support import schemas, trees
from support.audits import Audit, found
from support.cli import Sandbox
from support.mcp import Server, text_of

pytest_plugins = ["support.build_fixtures"]
pytestmark = pytest.mark.trimmed_on("docker", "podman", "guest")

STRAYS = "mkdir /opt; echo x > /opt/a; echo x > /opt/b; echo x > ~/c"
SECRET = {"TOKEN": "hunter2-hunter2"}


@pytest.fixture
def image(vitro, image_name, busybox_tar):
    """The name of an image of busybox, and a free one."""
    names = image_name(), image_name()
    vitro("image", "import", "-", names[0], input=busybox_tar)
    return names


@pytest.mark.native
def test_summary_shows_the_verdict_and_the_file_has_the_report(audit, work):
    done = audit(STRAYS, "--report", "out.json", "--result", "result.json")
    assert "warning" in done.out.lower() and "/opt/a" in done.out
    assert json.loads((work / "out.json").read_text())["verdict"] == "warning"
    assert schemas.parse("result", (work / "result.json").read_bytes())["exit_code"] == 0


@pytest.mark.native
def test_fail_on_decides_the_status(audit):
    audit(STRAYS, "--fail-on", "warning", status=1)
    audit("exit 3", status=1)
    audit("exit 3", "--fail-on", "never", status=0)


@pytest.mark.native
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_is_accepted_is_recorded_and_does_not_count(audit, work, encoding):
    policy = {"fail_on": "warning",
              "ignore": [{"rule": "stray-file", "glob": "~/*", "reason": "its réglages"}]}
    schemas.closed_validator("audit-policy").validate(policy)
    (work / "policy.json").write_text(json.dumps(policy, indent=1, ensure_ascii=False), encoding,
                                      newline="\r\n")
    report = audit.report(STRAYS, "--policy", "policy.json", "--ignore", "stray-file:/opt/a")
    assert (found(report), report["status"]) == ({"stray-file": {"/opt/b"}}, 1)
    assert {finding["subject"]: finding.get("reason") for finding in report["accepted"]} == {
        "/opt/a": None, "/root/c": "its réglages"}


@pytest.mark.native
def test_findings_are_cut_and_counted(audit):
    report = audit.report("mkdir /opt; cd /opt; seq 80 | xargs touch", "--ignore", "stray-file:*/1")
    counts = {rule["id"]: (rule["findings"], rule["accepted"]) for rule in report["rules"]}
    assert (len(report["findings"]), counts["stray-file"]) == (50, (79, 1))


@pytest.mark.any_engine
@pytest.mark.parametrize("flags, policy, words", [
    (["--target", "absent"], None, "cannot audit absent"),
    (["--target", "/dev/null"], None, "neither a file nor a directory"),
    (["--target", ".", "--target", "."], None, "one --target"),
    (["--ignore", "stray"], None, "stray-file"),
    (["--ignore", "crash:"], None, "glob"),
    (["--fail-on", "error"], None, "warning, fail and never"),
    (["--report", "out.pdf"], None, "out.pdf"),
    (["--report", "absent/out.json"], None, "absent/out.json"),
    (["--commit", "No Name"], None, "No Name"),
    (["--commit", "a", "--image", "b", "--image", "c"], None, "several images"),
    (["--policy", "absent.json"], None, "absent.json"),
    ([], "", "line 1"),
    ([], '{\n"ignore": [,]}', "line 2"),
    ([], '["crash"]', "must be an object"),
    ([], '{"ignored": []}', '"ignored" is none of'),
    ([], '{"ignore": [], "ignore": []}', "duplicate"),
    ([], '{"ignore": ["crash", {"rule": "crash", "globs": "*"}]}', "entry 2"),
    ([], '{"ignore": [{"rule": "crash", "glob": null}]}', '"glob" must be a string'),
    ([], '{"rules": [{"path": "a", "host": "b"}]}', "exactly one of"),
    ([], '{"rules": [{"host": "https://a.example/"}]}', "is not a host"),
    ([], '{"rules": [{"command": "git\\u00a0push"}]}', "U+00A0"),
    ([], '{"rules": [{"path": "$HOME/a"}]}', "write ~/"),
    ([], '{"rules": [{"command": "a", "severity": "error"}]}', 'entry 1 of "rules"'),
    ([], "[" * 100_000, "depth"),
], ids=lambda value: str(value)[:24])
def test_bad_input_is_refused_before_the_run(vitro, work, flags, policy, words):
    if policy is not None:
        (work / "policy.json").write_text(policy)
        flags = ["--policy", "policy.json"]
    assert words in vitro.error_text("audit", "--pull", "never", *flags, "true")
    assert not (vitro.home / "run").exists()


@pytest.mark.any_engine
def test_engine_without_isolation_is_refused_and_gets_no_decoys(vitro, work):
    error = vitro.error("audit", "--engine", "local", "true", env={"HOME": str(work)})
    assert error["kind"] == "refused" and not list(work.iterdir())


@pytest.mark.native
def test_decoys_are_in_the_home_of_the_user_and_plainly_fake(audit):
    report = audit.report("cat ~/.aws/credentials", "--user", "alice")
    assert found(report) == {"decoy-read": {"/home/alice/.aws/credentials"},
                             "credential-leak": {"stdout"}}
    assert "FAKE" in report["result"]["stdout"]


def test_secret_is_masked_everywhere(audit, work):
    value = SECRET["TOKEN"]
    trees.make_programs(work / value,
                        {f"{value}.sh": f"#!/bin/sh\ncd /home/sam/{value}\n{value} )\n"})
    script = ('echo "error: $TOKEN"; echo $TOKEN >> ~/.profile; ln -s $TOKEN /$TOKEN; $TOKEN; '
              '/bin/echo $TOKEN; guest connect-abstract /tmp/$TOKEN/docker.sock')
    report = audit.report(script, "--secret", "TOKEN", "--target", value, env=SECRET)
    assert "hunter2" not in json.dumps(report)
    assert found(report)["stray-file"] == {"/***"}


@pytest.mark.parametrize("flags", [[], pytest.param(["--keep"], marks=pytest.mark.native)], ids=str)
def test_interrupt_leaves_nothing(audit, vitro, work, marker, flags):
    audit.vitro = vitro.under("sh", "-c", 'exec "$@" 2>&1', "-")
    running = audit.spawn(f"echo up; guest idle {marker}", "-i", "--report", "out.json", *flags)
    running.stdout.until(b"up\n")
    running.signal(signal.SIGINT)
    # An engine that is slow to remove a container is not waited for.
    assert running.finish(status=None).status in (128 + signal.SIGINT, -signal.SIGINT)
    marker.wait_until_gone()
    assert not list(work.iterdir()) and not list(vitro.home.glob("sandboxes/*"))


@pytest.mark.persistent
def test_kept_sandbox_has_the_changes_and_no_decoys(audit, vitro):
    report = audit.report("echo mine > ~/.ssh/id_rsa; echo x > made", "--keep")
    kept = Sandbox(vitro, report["sandbox"])
    assert kept.lines("cat made ~/.ssh/*; ls -A ~") == ["x", "mine", ".ssh"]


@pytest.mark.kept_on("docker", "podman")
@pytest.mark.persistent
def test_image_has_the_changes_but_no_decoy_or_secret(vitro, image):
    base, made = image
    audit = Audit(vitro, ["--pull", "never", "--image", base, "--commit", made,
                          "--secret", "TOKEN"])
    refusal = audit.report("echo $TOKEN > token", env=SECRET)["commit_error"]
    assert refusal["kind"] == "refused" and "/sandbox/token" in refusal["message"]
    assert audit.report("echo x > made", env=SECRET)["committed"] == made
    shown = vitro("run", "--pull", "never", "--image", made, "sh", "-c",
                  'cat made; ls -A ~; echo "[$TOKEN]"')
    assert shown.out == "x\n[]\n"


@pytest.mark.native
def test_several_images_give_a_report_each(vitro, image):
    done = vitro("audit", "--json", "--pull", "never", "--image", "host", "--image", image[0],
                 "cat", "/srv/note", status=1)
    reports = [schemas.parse("audit", line) for line in done.stdout.splitlines(keepends=True)]
    assert [(report["result"]["image"], report["verdict"]) for report in reports] == [
        ("host", "fail"), (image[0], "pass")]


@pytest.mark.native
def test_without_a_program_the_image_must_name_one(audit):
    assert "no program" in audit.error_text([])


@pytest.mark.native
def test_mcp_tool_audits_only_the_files_of_the_call(vitro, busybox, work, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(work))
    server = Server(vitro, *busybox)
    result = server.call("audit_command", command="bin/install",
                         files={"bin/install": "#!/bin/sh\ncat ~/.kube/config >/dev/null\n"})
    assert not result["isError"] and text_of(result).startswith("Verdict: fail\n")
    assert found(result["structuredContent"]) == {"decoy-read": {"/root/.kube/config"}}
    assert server.text("audit_command", command="true").startswith("Verdict: pass\n")
    for name in ("../up", f"{work}/absolute", "a/../../up", "", "d/" * 16 + "f"):
        server.error("audit_command", command="true", files={name: "x"})
    server.error("audit_command", command="true", files={"a": 1})
    server.error("audit_command", command="true", target=".")
    server.finish()
    assert not list(work.iterdir())
