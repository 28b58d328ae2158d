"""The input's first word names a bug, and the rest is a value for it."""

import json
import sys


def key(value):
    return {}[value]


def library(value):
    return json.loads(value)


def deep(value):
    return deep(value[1:]) if value else 1 // len(value)


def endless(value):
    return endless(value) + 1


def wrapped(value):
    try:
        run(value)
    except Exception as error:
        raise RuntimeError("cannot handle " + value) from error


def group(value):
    try:
        run(value)
    except Exception as error:
        errors = [error, OSError(value)]
    raise ExceptionGroup("several", errors)  # noqa: F821


def thread(value):
    import threading
    threading.Thread(target=key, args=[value]).start()


def fault(value):
    import ctypes
    ctypes.string_at(0)


def echo(value):
    """Prints the value backwards, so that the input does not contain what is printed."""
    status, _, text = value.partition(" ")
    sys.stderr.write(text[::-1])
    sys.exit(int(status))


def reject(value):
    sys.exit("not a valid input: " + value)


def run(text):
    name, _, value = text.partition(" ")
    globals()[name](value)


with open(sys.argv[1]) as file:
    run(file.read())
