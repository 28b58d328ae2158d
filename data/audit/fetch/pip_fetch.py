"""Downloads a Python package and all that it needs into the directory sys.argv[1].

It reads a request and prints a plan, both as src/workflow/audit/fetch/fetch.h describes them. pip
learns what an sdist needs by running its build back end. That must not happen here, so pip is given
the answers of pip_query.py instead, and an sdist that has none yet is listed as pending.
"""
import errno
import json
import logging
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pip
from pip._internal.commands import create_command
from pip._internal.distributions.sdist import SourceDistribution
from pip._internal.exceptions import InstallationError
from pip._internal.operations import prepare
from pip._vendor.packaging.requirements import Requirement

OUTPUT = Path(sys.argv[1])
FILES = OUTPUT / "files"
REQUEST = json.load(sys.stdin)

resolved = []  # the requirement, file and version of each package that the last download chose
builds = {}    # for each sdist's file, the lists of requirements that building it takes
errors = []


def forbid_programs(event, arguments):
    if event in ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.system"):
        raise OSError(errno.ENOENT, "no program may run during a fetch")


def keep(req):
    if req.link.is_existing_dir():
        raise InstallationError(f"it depends on {req.link}, which is not a package file")
    file = FILES / Path(req.link.filename).name
    if not file.exists():
        shutil.copyfile(req.local_file_path, file)
    return file


def guess_metadata(req, file):
    """Enough for pip to go on with the other requirements."""
    info = Path(req.unpacked_source_directory, "PKG-INFO")
    text = info.read_text("utf-8", "replace") if info.is_file() else ""
    fields = dict(re.findall(r"(?m)^(Name|Version): *(\S+)", text.split("\n\n")[0]))
    parts = re.fullmatch(r"(.+?)-(\d.*?)(\.tar)?\.\w+", file.name) or (None, "unknown", "0")
    needs = re.findall(r"(?m)^(?:Requires-Dist|Provides-Extra): .*\n", text.split("\n\n")[0] + "\n")
    return (f"Metadata-Version: 2.1\nName: {req.name or fields.get('Name', parts[1])}\n"
            f"Version: {fields.get('Version', parts[2])}\n{''.join(needs)}")


def use_answer(distribution, *_, **__):
    req = distribution.req
    file = keep(req)
    answer = REQUEST["answers"].get(file.name, {})
    metadata = answer.get("metadata") or guess_metadata(req, file)
    req.load_pyproject_toml()
    builds[file.name] = [req.pyproject_requires or [], answer.get("requires", [])]
    # pip takes the package's name from that of this directory.
    name = re.search(r"(?m)^Name: *([\w.-]*)|\Z", metadata)[1] or "unknown"
    directory = Path(tempfile.mkdtemp(), f"{name.replace('-', '_')}.dist-info")
    directory.mkdir()
    (directory / "METADATA").write_text(metadata, "utf-8")
    req.metadata_directory = str(directory)
    if req.req is None:
        req.req = Requirement(req.get_dist().canonical_name)


def record(_, req):
    file = keep(req)
    version = file.name.split("-")[1] if req.link.is_wheel else req.get_dist().version
    resolved.append((req, file, str(version)))


def refuse_repository(link, *_, **__):
    raise InstallationError(f"it depends on the repository {link}, which is not a package file")


class ErrorLog(logging.Handler):
    def emit(self, record):
        errors.append(re.sub(r"\s*\(from versions: .{200,}", "", record.getMessage()))


def download(requirements):
    resolved.clear()
    return create_command("download").main([
        "--use-pep517", "--no-input", "--disable-pip-version-check", "--retries=2", "-qqq",
        "--cache-dir", str(Path(__file__).with_name("cache")), "--dest", str(FILES),
        "--", *requirements]) == 0


def fetch_build_requirements():
    """One that cannot be fetched makes the observed build fail, with pip's own explanation."""
    tried = {()}
    while wanted := {tuple(group) for groups in builds.values() for group in groups} - tried:
        tried |= wanted
        for group in sorted(wanted):
            download(group)


def main():
    for key, value in REQUEST["settings"].items():
        os.environ[key if key.isupper() else "PIP_" + key.upper().replace("-", "_")] = value
    sys.addaudithook(forbid_programs)
    SourceDistribution.prepare_distribution_metadata = use_answer
    prepare.unpack_vcs_link = refuse_repository
    prepare.RequirementPreparer.save_linked_requirement = record
    logging.getLogger("pip._internal").addHandler(ErrorLog(logging.ERROR))
    FILES.mkdir(exist_ok=True)

    version = f"=={REQUEST['version']}" if REQUEST["version"] else ""
    succeeded = download([REQUEST["file"] or REQUEST["name"] + version])
    chosen = sorted(resolved, key=lambda entry: not entry[0].user_supplied)
    failure = " ".join(errors[:2])
    fetch_build_requirements()
    answers = REQUEST["answers"]
    pending = [file for file in builds if not answers.get(file, {}).get("is_final")]
    if pending:
        return {"pending": pending}
    if not succeeded:
        sys.exit(failure)

    packages = [{"name": req.name, "version": version} for req, _, version in chosen]
    (OUTPUT / "packages.json").write_text(json.dumps(packages))
    (OUTPUT / "requirements.txt").write_text(
        "".join(f"{req.name} @ {file.as_uri()}\n" for req, file, _ in chosen))
    # The virtual environment has no pip of its own, since making that takes seconds.
    (OUTPUT / "installer").mkdir()
    (OUTPUT / "installer/pip").symlink_to(Path(pip.__file__).parent)
    return {"packages": packages,
            "skipped": [f"what {req.name} depends on, since its build would not say"
                        for req, file, _ in chosen
                        if file.name in builds and not answers[file.name].get("metadata")]}


print(json.dumps(main()))
