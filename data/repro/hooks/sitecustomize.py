"""Copies uncaught exceptions to vitro's private log. This file runs on Python 2.7 and 3."""

import atexit
import os
import sys

HOOKS = os.path.dirname(__file__)
LOGS = os.path.join(os.path.dirname(HOOKS), "logs")


def one_line(text):
    # type: (str) -> str
    return "".join(letter if letter >= " " else " " for letter in text[:1000])


def describe(error, traceback):
    # type: (BaseException, object) -> list[str]
    lines = ["Traceback (most recent call last):"]
    while traceback:
        code = traceback.tb_frame.f_code
        lines.append('  File "%s", line %d, in %s' % (
            one_line(code.co_filename), traceback.tb_lineno or 0, one_line(code.co_name)))
        traceback = traceback.tb_next
    del lines[1:-256]
    try:
        message = one_line(str(error))
    except Exception:
        message = ""
    return lines + [one_line(type(error).__name__) + (": " + message if message else "")]


def root_cause(error):
    # type: (BaseException) -> BaseException
    seen = set()
    while id(error) not in seen:
        seen.add(id(error))
        members = getattr(error, "exceptions", None)
        if isinstance(members, tuple) and members and isinstance(members[0], BaseException):
            error = members[0]
        elif getattr(error, "__cause__", None) is not None:
            error = error.__cause__
        elif getattr(error, "__context__", None) is not None and not error.__suppress_context__:
            error = error.__context__
    return error


def log(error, traceback, lines):
    # type: (BaseException, object, list[str]) -> None
    try:
        cause = root_cause(error)
        if cause is not error:
            lines += describe(cause, cause.__traceback__)
            lines.append("The above exception was the direct cause of the following exception:")
        text = "\n".join(lines + describe(error, traceback)) + "\n"
        file = os.open(os.path.join(LOGS, "python.%d" % os.getpid()),
                       os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        os.write(file, text if isinstance(text, bytes) else text.encode("utf-8", "replace"))
        os.close(file)
    except Exception:
        pass


def log_last_exception():
    # type: () -> None
    """sys.excepthook is left alone, because programs replace it or check that nobody has."""
    error, traceback = getattr(sys, "last_value", None), getattr(sys, "last_traceback", None)
    # Test runners and consoles set these too, for exceptions that did not reach the top.
    if error is not None and not (traceback and traceback.tb_frame.f_back):
        log(error, traceback, [])


def watch_threads():
    # type: () -> None
    """The threading module takes its default hook from _thread, so it need not be imported."""
    low_level = sys.modules.get("_thread")
    default = getattr(low_level, "_excepthook", None)

    def excepthook(arguments):
        # type: (object) -> None
        default(arguments)
        if not issubclass(arguments.exc_type, SystemExit):
            name = one_line(getattr(arguments.thread, "name", ""))
            log(arguments.exc_value, arguments.exc_traceback, ["Exception in thread %s:" % name])

    if default:
        low_level._excepthook = excepthook
        if getattr(sys.modules.get("threading"), "excepthook", None) is default:
            sys.modules["threading"].excepthook = excepthook


def import_hidden_module():
    # type: () -> None
    """This file hides the installation's own sitecustomize."""
    sys.path[:] = [entry for entry in sys.path if entry != HOOKS]
    # Python 2 clears the globals of a module that nothing refers to.
    log.module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if __name__ not in str(error):
            raise
    finally:
        sys.modules.setdefault(__name__, log.module)


atexit.register(log_last_exception)
watch_threads()
import_hidden_module()
