"""The name under which test_freeze.py imports timing.py."""

from .timing import DEADLINE, FEW_ROUNDS, SLOW, wait_for, with_deadline  # noqa: F401
