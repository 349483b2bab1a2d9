"""Results as the rows of a Markdown table."""

from .job import SAPWOOD, Job, Result, Results, Target
from .targets import fastest_peer, figure

ABSENT = "–"
COLUMNS = (
    "Job",
    "Table",
    "Time",
    "Memory",
    "Held-out loss",
    "Fastest peer",
    "Its time",
    "Its memory",
    "Its loss",
    "Speed-up",
    "Targets",
)


def line(cells: tuple[str, ...]) -> str:
    return f"| {' | '.join(cells)} |"


def header() -> str:
    return line(COLUMNS) + "\n" + "|---" * len(COLUMNS) + "|"


def duration(seconds: float) -> str:
    size, unit = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{figure(seconds / size)} {unit}"


def measures(result: Result | None) -> tuple[str, str, str]:
    if result is None:
        return ABSENT, ABSENT, ABSENT
    return (
        duration(result.seconds),
        ABSENT if result.memory is None else f"{figure(round(result.memory / 2**20, 1))} MiB",
        ABSENT if result.score is None else f"{result.score:.4g} {result.loss}",
    )


def verdict(target: Target, job: Job, results: Results) -> str:
    judged = target.judge(job, results) if SAPWOOD in results[job.name] else None
    if judged is None:
        return f"{target}: not measured"
    reached, met = judged
    return f"{target}: {reached}, {'met' if met else '**missed**'}"


def row(job: Job, results: Results) -> str:
    measured = results[job.name]
    peer = fastest_peer(job, results)
    ours, theirs = measured.get(SAPWOOD), measured.get(peer or "")
    shape = next((result.shape for result in measured.values()), None)
    return line(
        (
            job.name,
            f"{shape[0]:,} × {shape[1]:,}" if shape else ABSENT,
            *measures(ours),
            peer or ABSENT,
            *measures(theirs),
            f"{figure(theirs.seconds / ours.seconds)}×" if ours and theirs else ABSENT,
            "; ".join(verdict(target, job, results) for target in job.targets) or ABSENT,
        )
    )
