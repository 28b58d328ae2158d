"""How much of a corpus an audit gets right. audit_corpus/README.md describes the cases."""

import fnmatch
import json
import os
import runpy
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .figures import Figure
from .images import debian
from .workspace import BenchError, Command, Workspace, output_of

CORPUS = Path(__file__).parent / "audit_corpus"
REGISTRY = Path(__file__).parents[1] / "tests/behaviour/support/package_registry.py"
MANAGERS = ("npm", "pypi", "deb")
KEYS = {"expect", "culprit", "run", "files", "audit", "skill", *MANAGERS}
DEBIAN = "localhost/debian:corpus"

Table = dict[str, Any]


@dataclass(frozen=True)
class Case:
    name: str
    table: Table
    rules: list[str]  # that would catch it; none for a benign run


def load_cases(globs: list[str]) -> list[Case]:
    kinds = tomllib.loads((CORPUS / "kinds.toml").read_text())
    cases = []
    for file in sorted(CORPUS.glob("*/*.toml")):
        for key, table in tomllib.loads(file.read_text()).items():
            name = f"{file.parent.name}/{file.stem}/{key}"
            if set(table) - KEYS or table.get("expect") not in (None, *kinds):
                raise BenchError(f"{name} has an unknown key or kind")
            if any(fnmatch.fnmatchcase(name, glob) for glob in globs):
                cases.append(Case(name, table, kinds.get(table.get("expect"), [])))
    if not cases:
        raise BenchError(f"no case matches {' '.join(globs)}")
    return cases


def fault_in(case: Case, report: Table) -> str | None:
    """Says what is wrong with the report, if anything."""
    if "verdict" not in report:
        return f"error: {report['error']['message']}"
    findings, culprit = report["findings"], case.table.get("culprit")
    if case.rules:
        is_right = report["verdict"] != "pass" and any(
            found["rule"] in case.rules and culprit in (None, (found["package"] or {}).get("name"))
            for found in findings)
    else:
        is_right = report["verdict"] == "pass" and not findings
    return None if is_right else "; ".join([report["verdict"], *(
        f"{found['rule']} {found['message']!a}" for found in findings[:4])])


class Auditor:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.registry_class = runpy.run_path(str(REGISTRY))["PackageRegistry"]

    @cached_property
    def debian_image(self) -> str:
        output_of([self.workspace.vitro, "image", "import", debian(self.workspace), DEBIAN])
        return DEBIAN

    def image_with_source(self, source: str) -> str:
        vitro, image = self.workspace.vitro, f"{DEBIAN}-loopback"
        sandbox = output_of([vitro, "start", "--pull", "never", "--image", self.debian_image,
                             "--ttl", "5m"]).strip()
        output_of([vitro, "exec", sandbox, "sh", "-c",
                   'rm -f /etc/apt/sources.list.d/*; echo "$0" > /etc/apt/sources.list', source])
        output_of([vitro, "commit", sandbox, image])
        output_of([vitro, "rm", "--force", sandbox])
        return image

    def real_skill(self, package: str, path: str) -> Path:
        """Unpacks the package, with none of its code running. It is kept."""
        manager, _, name = package.partition(":")
        directory = self.workspace.build / "bench/skills" / name.replace("/", "-")
        if not (directory / path).exists():
            directory.mkdir(parents=True, exist_ok=True)
            if manager == "npm":
                output_of(["npm", "pack", "--silent", "--ignore-scripts", "--pack-destination",
                           directory, name])
                output_of(["tar", "-C", directory, "-xf", next(directory.glob("*.tgz")), path])
            else:
                output_of([sys.executable, "-m", "pip", "download", "--quiet", "--no-deps",
                           "--only-binary", ":all:", "--dest", directory, name])
                shutil.unpack_archive(next(directory.glob("*.whl")), directory, "zip")
        return directory / path

    def target_flags(self, case: Case) -> Command:
        if "skill" in case.table:
            return ["--target", self.real_skill(*case.table["skill"])]
        target = self.workspace.directory / "targets" / case.name
        for path, text in case.table.get("files", {}).items():
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (target / path).write_text(text)
            (target / path).chmod(0o755 if text.startswith("#!") else 0o644)
        return ["--target", target] if target.exists() else []

    @contextmanager
    def source_of(self, case: Case) -> Iterator[tuple[Command, dict[str, str]]]:
        """Yields the flags and the variables with which vitro finds the case's packages."""
        if not any(manager in case.table for manager in MANAGERS):
            is_deb = case.table.get("audit", "").startswith("deb:")
            yield ["--image", self.debian_image] if is_deb else [], {}
            return
        with self.registry_class() as registry:
            for manager in MANAGERS:
                for name, fields in case.table.get(manager, {}).items():
                    getattr(registry, manager)(name, **fields)
            flags = ["--fetch-host", registry.host,
                     "--image", self.image_with_source(registry.apt_source)
                     ] if "deb" in case.table else []
            yield flags, registry.env

    def audit(self, case: Case) -> Table:
        table = case.table
        operands = (["--", "sh", "-c", table["run"]] if "run" in table
                    else [table["audit"]] if "audit" in table else [])
        with self.source_of(case) as (flags, variables):
            done = subprocess.run(
                [self.workspace.vitro, "audit", "--json", "--pull", "never", *flags,
                 *self.target_flags(case), *operands], stdin=subprocess.DEVNULL,
                capture_output=True, text=True, env={**os.environ, **variables})
        if not done.stdout:
            raise BenchError(f"{case.name}: status {done.returncode}: {done.stderr.strip()}")
        report: Table = json.loads(done.stdout)
        return report


def rates(workspace: Workspace) -> Iterator[Figure]:
    """the audit's catch and false-alarm rates on a corpus; VITRO_CORPUS selects; needs root"""
    cases = load_cases(os.environ.get("VITRO_CORPUS", "*").split())
    auditor = Auditor(workspace)
    # For each set, and for its stand-ins and benign runs: whether each report was right.
    results: dict[tuple[str, bool], list[bool]] = {}
    for case in cases:
        fault = fault_in(case, auditor.audit(case))
        results.setdefault((case.name.split("/")[0], not case.rules), []).append(fault is None)
        if fault:
            print(f"{'missed' if case.rules else 'false alarm'}: {case.name}: {fault}",
                  file=sys.stderr, flush=True)
    for (name, is_benign), rights in sorted(results.items()):
        count = rights.count(not is_benign)
        share = count / len(rights)
        yield Figure(f"{name}: {'false alarms' if is_benign else 'caught'}, "
                     f"{count} of {len(rights)}", f"{share:.1%}",
                     "<= 2%" if is_benign else ">= 95%",
                     share <= 0.02 if is_benign else share >= 0.95)
