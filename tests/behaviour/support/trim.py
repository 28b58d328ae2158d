"""Which tests --trim repeats on each slow test bed, so that CI stays within its time budget.

The native run on the host is never trimmed. For the other beds, two markers decide:

    trimmed_on(*beds)   --trim leaves the test out on these beds
    kept_on(*beds)      --trim runs it on these beds

The closest marker that names a bed wins: a parameter's, then the test's, its class's and its
module's. If none names it, DEFAULTS applies.
"""

import importlib
import inspect
import os

import pytest

from .timing import SLOW

# Whether each bed repeats a test that has no marker for it.
DEFAULTS = {
    "sanitized": True,
    "docker": True,
    "podman": True,
    "guest": True,
    "guest-root": False,
    "kubernetes": False,  # A pod costs as much as fifty native sandboxes.
}


def current_bed(engine):
    """Returns the slow bed that pytest is running on, or None for the native run on the host."""
    if engine != "native":
        return engine
    if SLOW:
        return "guest-root" if os.geteuid() == 0 else "guest"
    return "sanitized" if "ASAN_OPTIONS" in os.environ else None


def _markers_of(test):
    """Returns the markers of a collected item, or of the test with that `path` and `name`."""
    if isinstance(test, pytest.Item):
        of_parameters = test.callspec.marks if hasattr(test, "callspec") else []
        return [*of_parameters, *test.iter_markers()]
    module = importlib.import_module(test.path.stem)
    classes = [value for value in vars(module).values() if inspect.isclass(value)]
    owner = next(scope for scope in (module, *classes) if hasattr(scope, test.name))
    markers = []
    for scope in (getattr(owner, test.name), owner, module):
        declared = getattr(scope, "pytestmark", [])
        markers += declared if isinstance(declared, list) else [declared]
    return markers


def is_trimmed(test, bed):
    """Returns whether --trim leaves the test out on `bed`. Fails if a marker names no known bed."""
    markers = [marker for marker in _markers_of(test) if marker.name in ("trimmed_on", "kept_on")]
    for marker in markers:
        if not marker.args or not DEFAULTS.keys() >= set(marker.args):
            raise pytest.UsageError(f"{test.path.name}: {marker.name}{marker.args} must name beds "
                                    f"out of: {', '.join(DEFAULTS)}")
    for marker in markers:
        if bed in marker.args:
            return marker.name == "trimmed_on"
    return not DEFAULTS.get(bed, True)
