"""The layers in which projects are kept."""

import io
import mmap
import os
import random
import shutil
import tarfile

import pytest

from support import trees

pytestmark = [pytest.mark.any_engine, pytest.mark.trimmed_on("guest")]


@pytest.fixture
def project(work):
    return trees.make(work / "project", {"ballast": b"x" * (1 << 20), "file": "original"})


def layers(vitro):
    return set(vitro.home.glob("projects/*/" + "[0-9a-f]" * 64))


def seen(run):
    """Everything in the project, as state_of() gives it."""
    stream = run(["tar", "c", "."], "--project", "project", "--max-output", "1g").stdout
    with tarfile.open(fileobj=io.BytesIO(stream)) as archive:
        return {os.path.normpath(member.name): (
            member.mode, archive.extractfile(member).read() if member.isfile() else member.linkname)
            for member in archive}


def state_of(project):
    return {str(path.relative_to(project)): (
        trees.mode(path),
        os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else "")
        for path in (project, *project.rglob("*"))}


def edit(rng, project):
    """Few names, so that each is deleted, made again and changes its type many times."""
    path = project.joinpath(*rng.choices([".a", "b", "c"], k=rng.randint(1, 3)))
    for parent in reversed(path.relative_to(project).parents):
        if (project / parent).is_symlink() or (project / parent).is_file():
            (project / parent).unlink()
        (project / parent).mkdir(exist_ok=True)
    action = rng.choice(["write", "write", "remove", "link", "mkdir", "chmod"])
    if action == "chmod" and path.exists():
        return path.chmod(rng.choice([0o700, 0o755]))
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    if action == "write":
        path.write_bytes(rng.randbytes(rng.choice([0, 10, 100_000])))
    elif action == "link":
        path.symlink_to(f"nowhere-{rng.random()}")
    elif action == "mkdir":
        path.mkdir()


@pytest.mark.kept_on("guest")
def test_every_start_sees_the_project_after_random_edits(vitro, run, project):
    rng = random.Random(17)
    for _ in range(8 if os.environ.get("VITRO_SLOW") else 30):
        for _ in range(rng.randint(1, 3)):
            edit(rng, project)
        assert seen(run) == state_of(project)


def test_later_start_copies_only_what_changed(vitro, start, project):
    start("--project", "project")
    first = layers(vitro)
    start("--project", "project:/elsewhere")
    assert layers(vitro) == first
    (project / "file").write_text("changed")
    start("--project", "project")
    assert [trees.read(layer) for layer in layers(vitro) - first] == [{"file": b"changed"}]
    assert trees.mode(vitro.home / "projects") == 0o700


def test_change_that_keeps_size_and_times_is_seen(run, project):
    """Only the first write through a mapping updates the times."""
    with (project / "file").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:3] = b"one"
        times = (project / "file").stat()
        run(["true"], "--project", "project")
        (copy,) = (layer / "file" for layer in layers(run.vitro))
        # A start that took seconds read the file when it was no longer racy.
        is_racy = copy.stat().st_ctime - times.st_ctime < 2
        mapped[:3] = b"two"
        assert run.output("cat file", "--project", "project") == "twoginal" or not is_racy
    (project / "file").write_text("same len")
    os.utime(project / "file", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert run.output("cat file", "--project", "project") == "same len"


def test_stopped_sandbox_keeps_its_layers_through_merges(vitro, run, start, project):
    run(["true"], "--project", "project")
    (project / "file").write_text("pinned")
    sandbox = start("--project", "project")
    vitro("stop", sandbox.id)
    for number in range(3):
        trees.make(project, {"file": str(number), "ballast": bytes([number]) * (1 << 20)})
        run(["true"], "--project", "project")
    shutil.rmtree(project)
    vitro("restart", sandbox.id)
    assert sandbox.output("cat file; head -c 1 ballast") == "pinnedx"


def test_stack_stays_shallow(vitro, run, project):
    for path in project.iterdir():
        path.unlink()
    for power in range(7, -1, -1):
        with (project / f"sparse-{power}").open("wb") as file:
            file.truncate(4 ** power << 17)
        run(["true"], "--project", "project")
    sandbox = vitro.start(*run.flags, "--project", "project")
    assert (vitro.home / "sandboxes" / sandbox.id / "project").read_bytes().count(b"projects/") == 6
    assert sandbox.output("stat -c %s sparse-7") == f"{4 ** 7 << 17}\n"
    assert sum(path.stat().st_blocks for layer in layers(vitro) for path in layer.iterdir()) == 0


@pytest.mark.parametrize("damage", ["index", "layer"])
def test_damaged_cache_is_copied_again(vitro, run, project, damage):
    run(["true"], "--project", "project")
    (index,) = vitro.home.glob("projects/*/index")
    if damage == "index":
        index.write_bytes(index.read_bytes().replace(b"ballast", b"ballasu"))
    else:
        shutil.rmtree(*layers(vitro))
    assert seen(run) == state_of(project)


def test_concurrent_and_killed_starts_leave_a_right_view(vitro, run, project):
    trees.make(project, {f"{number % 20}/{number}": str(number) for number in range(500)})
    starts = [run.spawn("cat */* | wc -c", "--project", "project") for _ in range(4)]
    while starts[0].process.poll() is None and not any(vitro.home.glob("projects/*/source")):
        pass
    starts.pop(0).close()
    assert {start.finish().out for start in starts} == {"1390\n"}
    assert seen(run) == state_of(project)
    vitro("prune")


def test_cache_of_a_deleted_project_goes_with_the_next_new_one(vitro, run, work, project):
    run(["true"], "--project", "project")
    vitro("ls")
    project.rename(work / "renamed")
    run(["true"], "--project", "renamed")
    assert [os.readlink(link) for link in vitro.home.glob("projects/*/source")] == [
        str(work / "renamed")]
