"""Makes random edits on both sides, and compares `vitro apply` with Git's own merge.

VITRO_MERGE_SEEDS sets how many are tried.
"""

import os
import random
import shutil

import pytest

from support import trees
from support.applying import Project, git, lines, state

pytestmark = [pytest.mark.any_engine, pytest.mark.any_user]

FILES = ("a", "b", "c", "d", "one/e", "one/f", "two/deep/g", "two/h")


def random_script(chance, side, count):
    """Touches each file at most once, so that a renamed file stays recognisable."""
    commands = []
    for name in chance.sample(FILES, count):
        line, new = chance.randint(1, 30), chance.choice(("new", "one/new", "three/new"))
        edit = str(line) + chance.choice((f"s/^/{side}/", "d", "s/^/both/", f"a{side}"))
        moved = f"{new}-{name[-1]}{chance.choice(('', side))}"
        commands.append(chance.choice((
            *[f"sed -i '{edit}' {name}"] * 6,
            f"rm {name}",
            f"chmod +x {name}",
            f"mkdir -p one three; mv {name} {moved}",
            f"mkdir -p one three; mv {name} {moved}; sed -i '{edit}' {moved}",
            f"mkdir -p one three; echo {chance.choice((side, 'both'))} >{new}",
            f"rm {name}; mkdir {name}; echo {side} {name} >{name}/{side}",
            f"rm {name}; ln -s {side} {name}",
            f"printf '\\0{side}' >>{name}",
        )))
    return "; ".join(commands + chance.choice([[]] * 8 + [["rm -r two"], ["rm -r two; echo >two"]]))


def merged_by_git(box, scripts):
    """Returns the state after the merge, or None if it has a conflict."""
    path = box.path
    box.path = shutil.copytree(path, path.with_name("merge"))
    git(box.path, "init", "-q", "-b", "base")
    for branch, script in {"base": "true", **scripts}.items():
        if branch != "base":
            git(box.path, "checkout", "-q", "-b", branch, "base")
        box.on_host(script)
        git(box.path, "add", "-A")
        git(box.path, "commit", "-q", "--allow-empty", "-m", branch)
    done = git(box.path, "-c", "merge.directoryRenames=false", "merge", "box", check=False)
    result = state(box.path) if done.returncode == 0 else None
    box.path = path
    return result


@pytest.mark.parametrize("seed", range(int(os.environ.get("VITRO_MERGE_SEEDS", "8"))))
def test_apply_agrees_with_gits_merge(start, work, seed):
    chance = random.Random(seed)
    scripts = {side: random_script(chance, side, chance.randint(1, 5)) for side in ("box", "host")}
    box = Project(start, work, {name: lines(name, 30) for name in FILES})
    expected = merged_by_git(box, scripts)
    box(scripts["box"])
    git(work / "merge", "checkout", "-qf", "box")
    assert box.patched_copy() == state(work / "merge"), scripts
    box.on_host(scripts["host"])
    before = trees.fingerprint(box.path)
    report = box.apply(status=None)
    assert bool(report["conflicts"]) == (expected is None), (scripts, report)
    if expected is None:
        assert trees.fingerprint(box.path) == before, scripts
    else:
        assert state(box.path) == expected and box.patch() == b"", scripts
