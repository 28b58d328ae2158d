"""Checks what each C file below src/ includes, the size of directories, and call scopes.

Usage: layers.py SRC_DIRECTORY
"""

import re
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Iterator

from call_scopes import scope_faults

MOST_C_FILES = 20

# What each directory may include, besides itself and the headers generated from data/.
# The longest prefix of a file's path counts.
COMMON = ["base", "json", "markup", "fs", "net", "proto"]
LIBRARY = [*COMMON, "git", "host", "image", "project", "engine", "sandbox"]
MAY_INCLUDE: dict[str, list[str]] = {
    "base": [],
    "json": ["base"],
    "markup": ["base", "json"],
    "net": ["base"],
    "fs": ["base"],
    "git": ["base", "fs"],
    "proto": ["base", "fs", "net"],
    # vitro-init is static, so it has none of the layers that need another library.
    "init": ["base", "fs", "net", "proto"],
    "secret_proxy": ["base", "net", "proto"],
    "unwinder": ["base", "proto"],
    "host": COMMON,
    "image": [*COMMON, "host"],
    "project": [*COMMON, "git", "host"],
    "engine": [*COMMON, "host", "image", "project"],
    "sandbox": [*COMMON, "host", "image", "project", "engine"],
    "workflow/agent": LIBRARY,
    "workflow/audit": LIBRARY,
    "workflow/build": LIBRARY,
    "workflow/project": LIBRARY,
    "workflow/scheduler": LIBRARY,
    "workflow/batch": [*LIBRARY, "workflow/scheduler"],
    "workflow/repro": [*LIBRARY, "workflow/scheduler"],
    "workflow/probe": [*LIBRARY, "workflow/build", "workflow/scheduler"],
    "workflow/storage": [*LIBRARY, "workflow/build"],
    # Front ends reach sandboxes through the public header alone.
    "frontend": ["base", "json", "markup", "fs"],
}
# Other layers may include only the headers at the top of these, and none of their subdirectories.
PRIVATE_SUBDIRECTORIES = ["engine"]
# No workflow may see the definition of these structs of sandbox/, even through another header.
OPAQUE_TO_WORKFLOWS = r"vitro_\w+|start_settings|sandbox_record|instance"


def is_below(path: str, directory: str) -> bool:
    return path.startswith(directory + "/")


@cache
def includes(source: Path, name: str) -> list[str]:
    return re.findall(r'^#include "(.*/.*)"', (source / name).read_text(), re.MULTILINE)


@cache
def opaque_structs(source: Path, header: str) -> frozenset[str]:
    """Returns those that a header of sandbox/ defines, by itself or by what it includes."""
    if not is_below(header, "sandbox"):
        return frozenset()
    text = (source / header).read_text()
    own = re.findall(rf"^struct ({OPAQUE_TO_WORKFLOWS}) {{", text, re.MULTILINE)
    return frozenset(own).union(*(opaque_structs(source, h) for h in includes(source, header)))


def include_faults(source: Path, name: str) -> Iterator[str]:
    layer = max((key for key in MAY_INCLUDE if is_below(name, key)), key=len, default="")
    if not layer:
        yield f"{name}: its directory is in no layer"
        return
    for header in includes(source, name):
        if not any(is_below(header, allowed) for allowed in [layer, "data", *MAY_INCLUDE[layer]]):
            yield f"{name}: {layer} may not include {header}"
        elif (top := header.split("/")[0]) in PRIVATE_SUBDIRECTORIES and top != layer \
                and header.count("/") > 1:
            yield f"{name}: {header} is private to {top}; use {top}/{top}.h"
        elif is_below(name, "workflow") and (structs := opaque_structs(source, header)):
            yield f"{name}: {header} defines struct {min(structs)}; use sandbox/accessors/"


def faults(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*.[ch]")):
        yield from include_faults(source, str(path.relative_to(source)))
    for directory, count in Counter(path.parent for path in source.rglob("*.c")).items():
        if count > MOST_C_FILES:
            yield f"{directory}: has {count} C files; split it to keep at most {MOST_C_FILES}"
    yield from scope_faults(source)


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
