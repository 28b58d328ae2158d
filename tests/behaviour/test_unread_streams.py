"""A caller that reads its pipes late, as it safely could with the program itself."""

from support.pace import PATIENCE


def test_short_writes_to_a_stderr_that_nobody_reads_do_not_hang(launch):
    running = launch.spawn("for n in $(seq 40); do echo $n >&2; usleep 5000; done")
    running.process.wait(PATIENCE)
    assert running.finish().err.split() == [str(n) for n in range(1, 41)]
