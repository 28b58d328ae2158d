"""`vitro audit` as the tests call it."""

from . import schemas
from .cli import Launcher


class Audit(Launcher):
    def __init__(self, vitro, flags=()):
        super().__init__(vitro, "audit", flags)

    def report(self, program, *flags, **options):
        done = self(program, "--json", *flags, status=None, **options)
        report = schemas.parse("audit", done.stdout)
        schemas.closed_validator("result").validate(report["result"])
        assert done.status == (125 if "commit_error" in report else report["status"]), done.err
        return report


def found(report, key="findings"):
    """The subjects of the findings, by rule."""
    subjects = {}
    for finding in report[key]:
        subjects.setdefault(finding["rule"], set()).add(finding["subject"])
    return subjects
