"""Time sapwood beside the installed peers and print a Markdown table.

Times are wall-clock, with checking, sorting and binning included. Memory is the peak above what was
in use when the clock started (Linux only), or a whole process's peak for `command` and `import`.
"""

import argparse
import json
import re
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import markdown, runner, store
from .catalogue import JOBS
from .job import SAPWOOD, Job, Result, Results
from .targets import baselines

PEERS = sorted({peer for job in JOBS.values() for peer in job.peers})


@dataclass
class Record:
    """The results of one or more runs at one scale."""

    scale: float
    versions: dict[str, str | None] = field(default_factory=dict)
    results: Results = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Record":
        saved = json.loads(path.read_text())
        results = {
            name: {contender: Result(**fields) for contender, fields in measured.items()}
            for name, measured in saved["results"].items()
        }
        return cls(saved["scale"], saved["versions"], results)

    def write(self, path: Path) -> None:
        with store.staged(path) as draft:
            draft.write_text(json.dumps(asdict(self), indent=1) + "\n")


class Comparison:
    """Measures each contender at most once at each job, replacing what the record held."""

    def __init__(self, record: Record, options: argparse.Namespace) -> None:
        self.record, self.options = record, options
        self.succeeded: dict[tuple[str, str], bool] = {}

    def measure(self, job: Job, contender: str) -> None:
        if (job.name, contender) in self.succeeded:
            return
        measured = self.record.results.setdefault(job.name, {})
        measured.pop(contender, None)
        try:
            measured[contender] = runner.run(
                job, contender, self.record.scale, self.options.repeats
            )
            self.record.versions[contender] = runner.version(contender)
        except runner.Failed as error:
            print(f"{contender} failed at {job.name}: {error}", file=sys.stderr)
        self.succeeded[job.name, contender] = contender in measured
        if self.options.json:
            self.record.write(self.options.json)

    def complete(self, job: Job) -> None:
        """Measure all that the row of `job` shows."""
        self.measure(job, SAPWOOD)
        for name in baselines(job):
            self.measure(JOBS[name], SAPWOOD)
        for peer in job.peers:
            if peer in self.options.peers and runner.version(peer):
                self.measure(job, peer)


def peer_list(text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    if not set(names) <= set(PEERS):
        raise argparse.ArgumentTypeError(f"choose 'none' or among {','.join(PEERS)}")
    return names


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m asv_benchmarks.compare", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="regex", help="run the jobs whose names match any of these")
    add("--scale", type=float, help="multiply the rows by this (targets are stated for 1)")
    add("--repeats", type=int, default=5, help="best of up to this many; slow jobs run once")
    add("--peers", type=peer_list, default=PEERS, help=f"'none', or some of {','.join(PEERS)}")
    add("--large", action="store_true", help="include the jobs of 10,000,000 rows")
    add("--json", type=Path, metavar="FILE", help="merge results into this file")
    add("--show", action="store_true", help="print what the --json file holds, and time nothing")
    add("--list", action="store_true", help="print the names of the jobs, and time nothing")
    return parser


def open_record(parser: argparse.ArgumentParser, options: argparse.Namespace) -> Record:
    if options.json and options.json.exists():
        record = Record.read(options.json)
        if not options.show and (options.scale or 1.0) != record.scale:
            parser.error(f"{options.json} holds results for --scale {record.scale:g}")
        return record
    if options.show:
        parser.error("--show needs an existing --json file")
    return Record(options.scale or 1.0)


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    jobs = [
        job
        for job in JOBS.values()
        if (options.large or options.show or not job.large)
        and any(re.search(pattern, job.name) for pattern in options.patterns or [""])
    ]
    if not jobs:
        parser.error("no job matches; see --list and --large")
    if options.list:
        print("\n".join(job.name for job in jobs))
        return 0
    record = open_record(parser, options)
    comparison = Comparison(record, options)
    print(markdown.header(), flush=True)
    for job in jobs:
        if not options.show:
            comparison.complete(job)
        if job.name in record.results:
            print(markdown.row(job, record.results), flush=True)
    versions = ", ".join(f"{name} {number}" for name, number in record.versions.items() if number)
    print(f"\nScale {record.scale:g}. Versions: {versions or 'unknown'}.")
    return 0 if all(comparison.succeeded.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
