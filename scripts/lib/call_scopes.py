"""Checks that public functions open a call scope wherever one is needed: see base/call_scope.h.

A function needs a scope if it reads the current one, calls an engine, or names a function that
needs one, unless it opens a scope itself. A public function that is given a context, a spec or a
handle must not be left needing one, or it would use the default home and no cancel token.
"""

import re
from pathlib import Path
from typing import Iterator, NamedTuple

DEFINITION = re.compile(r"^(?=\w)(static )?[^;{}=#]*?(\w+)\(([^;{}()]*)\)\n\{\n(.*?)^\}",
                        re.MULTILINE | re.DOTALL)
COMMENT_OR_STRING = re.compile(r"""/\*.*?\*/|"(\\.|[^"\\\n])*"|'(\\.|[^'\\])'""", re.DOTALL)
OPENS_SCOPE = re.compile(r"\b(CALL|ENTER)_SCOPE\(")
READS_SCOPE = re.compile(r"\bcall_scope_current\(|\b(engine|store)->\w+\(")
CARRIES_SCOPE = re.compile(r"struct vitro_(context|spec|sandbox|process|pool) \*\w")


class Function(NamedTuple):
    file: str
    static: str
    name: str
    parameters: str
    body: str


def functions(source: Path) -> Iterator[Function]:
    for path in sorted(source.rglob("*.c")):
        file = str(path.relative_to(source))
        if not file.startswith(("init/", "frontend/")):
            for parts in DEFINITION.findall(COMMENT_OR_STRING.sub("", path.read_text())):
                yield Function(file, *parts)


def scope_faults(source: Path) -> Iterator[str]:
    everything = list(functions(source))
    in_file = {(function.file, function.name): function for function in everything}
    anywhere = {function.name: function for function in everything if not function.static}
    unscoped = [function for function in everything if not OPENS_SCOPE.search(function.body)]
    callers: dict[Function, list[Function]] = {}
    for function in unscoped:
        for name in set(re.findall(r"(?<![\w.>])\w+", function.body)):
            if callee := in_file.get((function.file, name)) or anywhere.get(name):
                callers.setdefault(callee, []).append(function)

    pending = [function for function in unscoped if READS_SCOPE.search(function.body)]
    chains = {function: function.name for function in pending}
    for callee in pending:
        for caller in callers.get(callee, []):
            if caller not in chains:
                chains[caller] = f"{caller.name} -> {chains[callee]}"
                pending.append(caller)

    for function, chain in chains.items():
        if function.name.startswith("vitro_") and CARRIES_SCOPE.search(function.parameters):
            yield f"{function.file}: {function.name}() must open a call scope: {chain}"
