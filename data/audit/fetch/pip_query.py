"""Asks the build back end of the sdist sys.argv[2], in the directory sys.argv[1], what it needs.

This runs the package's code. It prints an answer for pip_fetch.py: the requirements that the back
end asked for, and the metadata if it got that far. Its input is the previous answer.
"""
import json
import os
import sys
import tempfile
from pathlib import Path

from pip._internal.commands import create_command
from pip._internal.distributions.sdist import SourceDistribution
from pip._internal.operations.prepare import RequirementPreparer

FILES = Path(sys.argv[1], "files")
previous = json.load(sys.stdin)
answer = {"requires": [], "metadata": None}
ask_back_end = SourceDistribution._get_build_requires_wheel


def note_requirements(distribution):
    answer["requires"] = list(ask_back_end(distribution))
    return answer["requires"]


def note_metadata(_, req):
    answer["metadata"] = Path(req.metadata_directory, "METADATA").read_text("utf-8", "replace")


SourceDistribution._get_build_requires_wheel = note_requirements
RequirementPreparer.save_linked_requirement = note_metadata
output = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
create_command("download").main([
    "--use-pep517", "--no-deps", "--no-index", "--disable-pip-version-check", "--find-links",
    str(FILES), "--dest", tempfile.mkdtemp(), str(FILES / sys.argv[2])])
# A failure may be for lack of a file, unless none has come since the last one.
answer["files"] = len(list(FILES.iterdir()))
answer["is_final"] = bool(answer["metadata"]) or answer["files"] == previous.get("files")
print(json.dumps(answer), file=output, flush=True)
