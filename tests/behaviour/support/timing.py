"""Every wait and repetition count. VITRO_SLOW=1 suits a machine under software emulation."""

import os
import time

SLOW = os.environ.get("VITRO_SLOW") == "1"

# Seconds until a test gives up on something that should happen. Only a failing test waits so long.
WAIT_LIMIT = 120
# A --timeout that a test waits for. See with_deadline() if the program must get somewhere in it.
DEADLINE = 2 if SLOW else 1

# Where each round is a start on an engine that takes a good part of a second for one.
FEW_ROUNDS = 4
OOM_ROUNDS = 3 if SLOW else 50
EXEC_ROUNDS = 20 if SLOW else 300
EXEC_ROUNDS_PIDS_LIMIT = 8 if SLOW else 64
CONCURRENT_CALLS = 3 if SLOW else 12
MANY_FILES = 100 if SLOW else 2000
BULK_BYTES = (16 if SLOW else 64) << 20


def wait_for(condition, what):
    """Return the first true value of condition()."""
    deadline = time.monotonic() + WAIT_LIMIT
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 2, 0.5 if SLOW else 0.1)
    return value


def with_deadline(attempt, got_far_enough=bool):
    """Return attempt(DEADLINE), or that of a longer one if a busy machine held the program back."""
    for seconds in (DEADLINE, 4 * DEADLINE):
        if got_far_enough(value := attempt(seconds)):
            return value
    return attempt(16 * DEADLINE)
