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


def serve():
    """A connection is closed only when its thread has ended, with any report written."""
    import socket
    import threading
    port = socket.create_server(("127.0.0.1", 7000))
    while True:
        with port.accept()[0] as peer, peer.makefile() as stream:
            worker = threading.Thread(target=run, args=[stream.read()])
            worker.start()
            worker.join()


if sys.argv[1] == "--serve":
    serve()
with open(sys.argv[1]) as file:
    run(file.read())
