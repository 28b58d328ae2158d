"""Every pair of operations that can meet: one is held at each of its steps while the other runs.

The result must equal that of running the two one after the other, in either order.
"""

import itertools
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from subprocess import PIPE

import pytest

from support import leaks
from support.operations import DATA, OPERATIONS, READ, Sources, Home, can_meet
from support.stepping import Stepped, wait_until_done_or_waiting

pytest_plugins = ["support.image_fixtures"]
pytestmark = [pytest.mark.native, pytest.mark.stepped]

# Operations that stop a sandbox, and those that may then fail with an error and no effect.
STOPPING, INTERRUPTIBLE = {"stop", "restart", "rm"}, {"commit", "restart"}
# Those that do something else to a sandbox that is stopped.
ALSO_STOPPED = {"restart", "rm", "prune", "commit"}


def sandbox_states(*names):
    if any("snapshots" in OPERATIONS[name].uses for name in names):
        return ["saved"]
    if not any("sandbox" in OPERATIONS[name].uses for name in set(names) - {"prune"}):
        return [None]
    return ["running", "stopped"] if set(names) <= ALSO_STOPPED else ["running"]


PAIRS = [(*pair, state) for pair in itertools.product(OPERATIONS, repeat=2) if can_meet(*pair)
         for state in sandbox_states(*pair)]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    with closing(Sources(tmp_path_factory.mktemp("sources"))) as made:
        yield made


@pytest.fixture
def new_home(vitro, store, sources):
    """In memory, since each import would otherwise wait until the whole disk is synced."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        caller = replace(vitro, home=Path(directory))
        yield lambda sandbox=None: Home(caller, sources, sandbox)
        for running in caller.started:
            running.close()
        caller.remove_sandboxes()


def answer(name, running):
    done = running.finish(status=None)
    assert done.status in (0, 125), done.err
    return "failed" if done.status else done.out if name == "run" else "done"


def run_in_order(home, *names):
    return [answer(name, home.spawn(name)) for name in names], home.state()


def valid_outcomes(new_home, sandbox, first, second):
    """Each is ([the answer to the first, and to the second], the state afterwards)."""
    outcomes = []
    for order in (1, -1):
        one, other = [first, second][::order]
        answers, state = run_in_order(new_home(sandbox), one, other)
        outcomes.append((answers[::order], state))
        # A prune passes over a sandbox that is in use.
        if other == "prune" or (one in STOPPING and other in INTERRUPTIBLE):
            answers, state = run_in_order(new_home(sandbox), one)
            outcomes.append(([*answers, "done" if other == "prune" else "failed"][::order], state))
    return outcomes


@pytest.mark.parametrize("first, second, sandbox", PAIRS)
def test_one_operation_at_each_step_of_another(pytestconfig, new_home, first, second, sandbox):
    right = valid_outcomes(new_home, sandbox, first, second)
    # Under --trim, the operations that meet `first` share out its steps.
    stride = 3 if pytestconfig.getoption("trim") else 1
    for steps in itertools.count(1 + PAIRS.index((first, second, sandbox)) % stride, stride):
        home = new_home(sandbox)
        held = home.step(first, with_reads=pytestconfig.getoption("every_step"))
        is_held = held.advance(steps)
        other = home.spawn(second)
        wait_until_done_or_waiting(other)
        held.release()
        outcome = [answer(first, held.running), answer(second, other)], home.state()
        assert outcome in right, f"{second} before step {steps} of {first}, {held.step}"
        if not is_held:
            assert steps > 1 or first == "stop"
            break


@pytest.mark.parametrize("name, sandbox", [
    (name, state) for name in OPERATIONS for state in sandbox_states(name)])
def test_an_operation_that_is_killed_at_any_step_loses_and_leaves_nothing(new_home, name, sandbox):
    def files(state):
        return {key: value.split()[-1] for key, value in state.items()}

    right = [files(new_home(sandbox).state()), files(run_in_order(new_home(sandbox), name)[1])]
    for steps in itertools.count(1):
        home = new_home(sandbox)
        held = home.step(name)
        if is_held := held.advance(steps):
            leaks.kill(held.pid)
        held.release()
        held.running.finish(status=None)
        home.settle()
        assert files(home.state()) in right, f"killed before step {steps}, {held.step}"
        if not is_held:
            break


def begin_run(home):
    """It checks its files once its stdin is closed."""
    script = f"mkdir d && echo mine >d/a && echo ready; read -r x; {READ}; read -r x <d/a; echo $x"
    return Stepped(home.vitro, *home.args("run")[:-1], script, stdin=PIPE)


@pytest.mark.parametrize("name", ["run", "import"])
def test_a_sweep_in_progress_keeps_a_directory_that_is_being_made(new_home, name):
    """Both are held: the maker around its mkdir, and the sweep while the maker fills it."""
    for maker_steps in range(1, 5):
        for sweep_steps in itertools.count(1):
            home = new_home()
            maker = begin_run(home) if name == "run" else home.step(name)
            assert maker.advance(maker_steps)
            sweep = home.step("sweep", with_reads=True)
            is_held = sweep.advance(sweep_steps)
            if name == "run":
                maker.release()
                maker.running.stdout.until(b"ready\n")
            else:
                maker.advance_to("^rename .* images/(blobs|layers)/")
            sweep.release()
            sweep.running.finish()
            maker.release()
            assert maker.running.finish().out == (DATA + "stored\nmine\n" if name == "run" else "")
            assert list(home.state().values()) == ["stored" if name == "run" else "imported"]
            if not is_held:
                break


def test_a_build_is_not_reused_if_another_image_took_its_name_meanwhile(new_home, sources):
    home = new_home()
    build = home.step("build")
    build.advance_to("^rename .* images/names/")
    assert build.advance(2)
    home.vitro("image", "import", sources.archive, "built")
    build.release()
    build.running.finish()
    assert home.state()["built:latest"] == "imported"


def test_rm_does_not_wait_for_the_grace_of_a_restart(new_home):
    home = new_home()
    stubborn = "trap 'echo asked' TERM; echo ready; while :; do busybox sleep 0.1; done"
    sandbox = home.vitro.start(*home.args("start")[1:], program=stubborn)
    sandbox.wait_for_log("ready")
    restart = home.vitro.spawn("restart", "--time=1h", sandbox.id)
    sandbox.wait_for_log("asked")
    home.vitro("rm", sandbox.id)
    restart.finish(status=None)
    assert "new" not in home.state()
