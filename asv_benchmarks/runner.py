"""Find the installed contenders, and run each in a fresh process with its threads pinned."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

from . import store
from .job import Job, Result

# Arrow sizes its pool of computing threads by OMP_NUM_THREADS.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "ARROW_IO_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
)
DISTRIBUTIONS = {
    "woodelf": ("woodelf-explainer",),
    "onedal": ("scikit-learn-intelex",),
    "xgboost": ("xgboost", "xgboost-cpu"),
}


class Failed(Exception):
    """A contender could not do a job."""


@cache
def version(contender: str) -> str | None:
    """The installed version, or None."""
    if contender == "rpart":
        if shutil.which("Rscript") is None:
            return None
        ask = ["Rscript", "-e", 'cat(format(packageVersion("rpart")))']
        return subprocess.run(ask, capture_output=True, text=True).stdout or None
    for name in DISTRIBUTIONS.get(contender, (contender,)):
        for found in metadata.distributions(name=name):
            return found.version
    return None


def pinned(threads: int) -> dict[str, str]:
    return dict.fromkeys(THREAD_VARIABLES, str(threads))


def make_tables(job: Job) -> None:
    """Fill the cache. Raises ImportError when the package that holds a real table is absent."""
    store.folder(job.table, job.rows)
    if job.form in store.FILE_FORMS:
        store.file(job.table, job.rows, job.form)


def run(job: Job, contender: str, scale: float, repeats: int) -> Result:
    try:
        make_tables(job.scaled(scale))
    except ImportError as error:
        raise Failed(str(error)) from error
    path = [str(Path(__file__).resolve().parents[1]), os.environ.get("PYTHONPATH", "")]
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            f"{__package__}.worker",
            job.name,
            contender,
            str(scale),
            str(repeats),
        ],
        env={
            **os.environ,
            "PYTHONDONTWRITEBYTECODE": "",  # an installed package has its bytecode
            **pinned(job.threads),
            "PYTHONPATH": os.pathsep.join(filter(None, path)),
        },
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise Failed(f"exit status {done.returncode}\n{done.stderr.strip()}")
    return Result(**json.loads(done.stdout.splitlines()[-1]))
