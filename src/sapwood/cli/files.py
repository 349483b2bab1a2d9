"""The files that a command names."""

import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stdout, suppress
from typing import Any

import click

from ..data.files.paths import Paths, find_files
from ..estimators.base import Model
from ..storage import load
from ..writing import descriptor, replacing
from . import flags


def as_path(argument: str) -> str:
    return "/dev/stdin" if argument == "-" else argument


model_argument = click.argument("model_path", metavar="MODEL")
data_argument = click.argument("data", callback=lambda _, __, path: as_path(path))
# What the commands take that apply a model to a file.
applying_options = flags.options(flags.TEXT_OPTIONS | {"n_jobs": int})


class _Abandoned(Exception):
    """Ends a trial write, so that nothing is replaced."""


def check_output(path: str, **inputs: Paths) -> None:
    """Refuse, before any long work, a path that is an input or that cannot be written."""
    path = os.path.expanduser(path)
    if not os.path.basename(path) or os.path.isdir(path) or path == "-":
        raise click.UsageError(f"-o needs the name of a file; {path!r} is not one.")
    if os.path.exists(path) and not os.path.isfile(path):
        return  # a pipe or a device
    for role, other in ((key, one) for key in inputs for one in _files(inputs[key])):
        with suppress(OSError):
            if os.path.samefile(path, os.path.expanduser(other)):
                raise click.UsageError(f"-o {path} would overwrite the {role}; give another name.")
    try:
        with suppress(_Abandoned), replacing(path) as file:
            os.write(file.fileno(), b"")  # a descriptor may be open only for reading
            raise _Abandoned
        if sys.platform == "win32" and descriptor(path) is None and not os.path.lexists(path):
            # Windows reports a name that is too long as merely absent, until the file is made.
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY))
    except OSError as error:
        raise click.UsageError(f"-o {path} cannot be written: {error.strerror}.") from None


def _files(paths: Paths) -> Sequence[str]:
    try:
        return find_files(paths)
    except (ValueError, OSError):  # which reading will report
        return ()


def keeping_clean(output: str | None) -> AbstractContextManager[object]:
    """Within this, text for people goes to standard error if it would land inside `output`."""
    number = None if output is None else descriptor(output)
    shared = number is not None and os.path.sameopenfile(number, 1)
    return redirect_stdout(sys.stderr) if shared else nullcontext()


def load_model(path: str, n_jobs: Any = None) -> Model:
    model: Model = load(path)
    return model.set_params(n_jobs=n_jobs)


def read_for(model: Model, path: str, extra: Sequence[str] = ()) -> Any:
    """The model's columns and the `extra` ones, read as in training or as flags say."""
    flags.cap_reading_threads(model.get_params()["n_jobs"])
    return model.schema_.source(path, extra, **flags.given([*flags.TEXT_OPTIONS, "memory"]))


def read_labelled(
    model: Model, path: str, target: str | None, weights: str | None, exposure: str | None
) -> tuple[Any, str, str | None]:
    """Rows to score a model on, and the names of their target and exposure."""
    target, exposure = target or model.schema_.target, exposure or model.schema_.exposure or None
    if target is None:
        raise click.UsageError("The model does not know its target's name; give it with --target.")
    extra = [name for name in (target, weights, exposure) if name]
    return read_for(model, path, extra), target, exposure
