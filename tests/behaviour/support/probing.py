"""`vitro probe` as the tests call it."""

import json
from dataclasses import dataclass
from pathlib import Path

from . import schemas
from .timing import WAIT_LIMIT


@dataclass
class Record:
    """A report, checked against the directory that was written with it."""

    report: dict
    said: str

    def __post_init__(self):
        lines = (self.directory / "observations.jsonl").read_bytes().splitlines(keepends=True)
        assert [json.loads(line) for line in lines] == self["observations"]
        assert [seen["number"] for seen in self["observations"]] == list(range(1, len(lines) + 1))
        for line in {(seen["kind"], seen.get("outcome"), len(seen)): line
                     for seen, line in zip(self["observations"], lines)}.values():
            schemas.parse("probe-observation", line)
        assert all((self.directory / seen.get("file", "report.md")).exists()
                   for seen in self["observations"])

    def __getitem__(self, key):
        return self.report[key]

    @property
    def directory(self):
        return Path(self["out"])

    @property
    def statuses(self):
        return {endpoint["path"]: endpoint["status"] for endpoint in self["endpoints"]}

    @property
    def routes(self):
        return {route["path"]: route["methods"] for route in self["routes"]}

    @property
    def unexplored(self):
        return {entry["what"]: entry["why"] for entry in self["unexplored"]}

    def text(self, name):
        return (self.directory / name).read_text(errors="replace")

    def all(self, **members):
        return [seen for seen in self["observations"] if members.items() <= seen.items()]

    def call(self, *arguments):
        """The first call with these arguments."""
        return self.all(kind="call", argv=[*self["command"], *arguments])[0]

    def output(self, *arguments):
        return self.text(self.call(*arguments)["file"])


def record_of(done):
    return Record(schemas.parse("probe", done.stdout), done.err)


def probe(vitro, *args, status=0, **options):
    """It may be an install and a hundred calls, so it gets more time than one command does."""
    running = vitro.spawn("probe", "--json", "--pull", "never", *args, **options)
    return record_of(running.finish(status, timeout=6 * WAIT_LIMIT))
