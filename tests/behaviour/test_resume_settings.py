"""`--resume` of `batch` and `repro`: a results file holds the records of one configuration."""

import json
import os

import pytest

from support import oci, schemas
from support.cli import FAILURE
from support.image_fixtures import base, store  # noqa: F401

pytestmark = pytest.mark.trimmed_on("sanitized", "guest")

JOB = '{"argv": ["true"]}\n'


class Run:
    """Each call adds a job, so that a run that is not refused has something to do."""

    def __init__(self, vitro, command, image):
        self.vitro = vitro
        self.command = command
        self.image = image
        self.results = vitro.cwd / "results"
        self.count = 0
        (vitro.cwd / "in").mkdir()

    def __call__(self, *flags, **options):
        self.count += 1
        if self.command == "batch":
            (self.vitro.cwd / "jobs").write_text(JOB * self.count)
            rest = ["jobs"]
        else:
            (self.vitro.cwd / "in" / f"{self.count:03}").touch()
            rest = ["--summary", "summary", "--input", "in", "--", "true"]
        return self.vitro(self.command, *self.image, "--results", "results", "--resume", *flags,
                          *rest, **options)

    def resumes(self, *flags, **options):
        self(*flags, **options)
        schema = "result" if self.command == "batch" else "repro"
        records = [schemas.parse(schema, line)
                   for line in self.results.read_bytes().splitlines(keepends=True)]
        assert sorted(record["job"]["number"] for record in records) == [*range(1, self.count + 1)]
        return records

    def refusal(self, *flags, **options):
        before = self.results.read_bytes()
        said = self(*flags, status=FAILURE, **options).err
        self.count -= 1
        assert self.results.read_bytes() == before
        return said

    def change(self, *flags, **options):
        return self.refusal(*flags, **options).partition(" ran: ")[2].partition("\n")[0]


@pytest.fixture(params=["batch", "repro"])
def many(request, vitro, busybox):
    return Run(vitro, request.param, busybox)


@pytest.mark.native
def test_a_changed_flag_is_named(many):
    many.resumes()
    for flag, *value in [
            ("--memory", "1g"), ("--cpus", "0.5"), ("--pids-limit", "99"), ("--disk", "1g"),
            ("--timeout", "1h"), ("--max-output", "1m"), ("--read-only",), ("--user", "7"),
            ("--workdir", "/tmp"), ("--tmpfs", "/cache"), ("--copy", "in"),
            ("--volume", "in:/in"), ("--publish", "0:80")]:
        assert many.change(flag, *value) == flag
    assert many.change("-m", "1g", "--timeout", "0") == "--memory; --timeout"
    many.resumes("-j", "3", "--json", "--pull", "never", "--memory", "2g", "--timeout", "30s")


@pytest.mark.native
def test_another_engine_is_named(vitro):
    many = Run(vitro, "batch", [])
    many.resumes()
    assert many.change("--engine", "local") == "--engine"
    many.resumes(env={"VITRO_ENGINE": "auto"})


@pytest.mark.any_engine
def test_variables_are_compared_but_not_stored(vitro, busybox, work):
    many = Run(vitro, "batch", busybox)
    flags = ["-e", "A=apple", "--secret", "TOKEN"]
    same = {"TOKEN": "hunter2"}
    first, = many.resumes(*flags, env=same)
    assert "a value of" in many.change(*flags, env={"TOKEN": "hunter3"})
    assert "a value of" in many.change(*flags, "-e", "A=pear", env=same)
    assert "the variables that --env" in many.change(*flags, "-e", "B=", env=same)
    assert many.change("-e", "A=apple") == "--secret"
    (work / "variables").write_text("A=apple\n")
    many.resumes("--secret", "TOKEN", "--env-file", "variables", env=same)
    assert not any(word in many.results.read_text() for word in ("apple", "hunter2"))

    many.results.unlink()
    other = many.resumes(*flags, "-e", "A=pear", env={"TOKEN": "x"})[0]["job"]["settings"]
    salts = {settings.pop("env-values")[:16] for settings in (other, first["job"]["settings"])}
    assert len(salts) == 2 and other == first["job"]["settings"]


@pytest.mark.native
@pytest.mark.kept_on("sanitized")
def test_a_new_image_under_the_same_name_is_named(many, store, base):  # noqa: F811
    many.image = store.flags("app")
    store.add("app", oci.Image([base]))
    many.resumes()
    store.add("app", oci.Image([base, oci.tar(oci.entry("new"))]))
    assert many.change() == "the content of --image"
    store.add("app", oci.Image([base]))
    many.resumes()


@pytest.mark.native
def test_another_spelling_of_the_image_or_its_defaults_resumes(many, store, base):  # noqa: F811
    store.add("app", oci.Image([base], {"WorkingDir": "/srv"}))
    many.image = store.flags("app")
    many.resumes()
    many.image = store.flags("app:latest")
    many.resumes("-w", "/srv/", "-u", "root")
    many.resumes("-u", "0")
    assert many.change("-w", "/sandbox") == "--workdir"


@pytest.mark.native
def test_another_path_to_the_same_inputs_resumes(vitro, busybox, work):
    many = Run(vitro, "repro", busybox)
    many.resumes()
    (work / "in/002").touch()
    flags = ["repro", *busybox, "--results", "results", "--resume", "--input"]
    vitro(*flags, str(work / "in"), "--", "true")
    records = vitro.cwd.joinpath("results").read_text().splitlines()
    assert [json.loads(line)["input"] for line in records] == ["in/001", str(work / "in/002")]
    vitro(*flags, "./in/", "--", "true")
    (work / "in/001").write_text("changed")
    assert "job 1 has changed" in vitro(*flags, "./in/", "--", "true", status=FAILURE).err


@pytest.mark.native
@pytest.mark.parametrize("flag, value", [("--copy", "tool"), ("--volume", "tool:/tool")])
def test_changed_files_are_named(many, work, flag, value):
    module = work / "tool/lib/module.py"
    module.parent.mkdir(parents=True)
    module.write_text("old")
    many.resumes(flag, value)
    module.write_text("new")
    assert many.change(flag, value) == f"the content of {flag}"
    assert str(module) in many.refusal(flag, value)
    module.write_text("old")
    (work / "tool/link").symlink_to("lib")
    assert many.change(flag, value) == f"the content of {flag}"
    (work / "tool/link").unlink()
    module.chmod(0o444)
    assert many.change(flag, value) == f"the content of {flag}"
    module.chmod(0o644)
    (work / "tool/empty").mkdir()
    assert many.change(flag, value) == f"the content of {flag}"
    (work / "tool/empty").rmdir()
    many.resumes(flag, value)


@pytest.mark.native
def test_a_large_mount_is_compared_by_sizes_and_times(many, work):
    (work / "data").mkdir()
    with open(work / "data/set", "wb") as file:
        file.truncate(1 << 40)
    many.resumes("-v", "data:/data")
    many.resumes("-v", "data:/data")
    os.utime(work / "data/set", (1, 1))
    assert many.change("-v", "data:/data") == "the content of --volume"


@pytest.mark.native
def test_what_the_run_itself_writes_is_no_change(many, work):
    (work / "out").mkdir()
    (work / "other").mkdir()
    many.vitro = many.vitro.under("sh", "-c", '"$@" >> log 2>&1', "-")
    for name in "ab":
        (work / "out" / name).touch()
        many.resumes("--copy", ".", "-v", "out:/out:rw", "--json")
    many.refusal("--copy", ".", "-v", "other:/out:rw")
    assert "--volume" in (work / "log").read_text()


@pytest.mark.any_engine
def test_a_record_without_settings_is_compared_by_its_result(many):
    record, = many.resumes()
    del record["job"]["settings"]
    many.results.write_text(json.dumps(record) + "\n")
    assert many.change("--memory", "1g") == "--memory"
    result = record.get("result", record)
    for member, value, flag in [("engine", "other", "--engine"), ("image", "other", "--image"),
                                ("network", {"mode": "outbound"}, "--network")]:
        changed = {**result, member: value}
        many.results.write_text(
            json.dumps({**record, "result": changed} if "result" in record else changed) + "\n")
        assert many.change().startswith(flag)
    many.results.write_text(json.dumps(record) + "\n")
    assert many.resumes()[0] == record
