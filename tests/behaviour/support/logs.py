"""Compares what `vitro logs` prints with what the program wrote."""

import re

MARK = re.compile(rb"\[vitro: (\d+) bytes of output were lost here: [^\n]*\]\n")


def numbers(last):
    return b"".join(b"%d\n" % number for number in range(1, last + 1))


def gaps_in(log, printed):
    """The sizes of the gaps, having checked that they and the rest add up to what was printed."""
    parts = MARK.split(log)
    gaps = [int(size) for size in parts[1::2]]
    at = 0
    for kept, gap in zip(parts[::2], [*gaps, 0]):
        if gap and not printed.startswith(kept, at):
            kept = kept.removesuffix(b"\n")  # which puts the mark on a line of its own
        is_in_place = printed.startswith(kept, at)
        assert is_in_place, (at, kept[:40])
        at += len(kept) + gap
    assert at == len(printed)
    return gaps
