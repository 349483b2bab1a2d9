"""The library's errors and warnings, with flags where they mention parameters."""

import click

from ..messages import Mention, message_of
from .flags import PARAMETERS, READ_OPTIONS, flag

_HAVE_FLAGS = {
    *PARAMETERS,
    *READ_OPTIONS,
    "sample_weight",
    "exposure",
    "groups",
    "time",
    "task",
    "tree",
    "dialect",
    "table",
    "schema",
    "keep",
    "probability_of",
    "max_length",
}


def _as_flag(mention: Mention) -> str:
    name = mention.parameter
    if name not in _HAVE_FLAGS:
        return mention.text
    match mention.values:
        case () | (True,):
            return flag(name)
        case (False,):
            return "--no-" + flag(name).removeprefix("--")
        case (None,):
            return f"{flag(name)} none"
    return f"{flag(name)} {mention.text.removeprefix(name + '=')}"


def describe(problem: Exception) -> str:
    """An error or a warning as one line for someone who types flags."""
    if isinstance(problem, click.ClickException):
        return " ".join(problem.format_message().split())
    if isinstance(problem, OSError) and problem.strerror:
        return f"{problem.filename}: " * bool(problem.filename) + f"{problem.strerror}."
    parts = message_of(problem).parts
    return "".join(part if isinstance(part, str) else _as_flag(part) for part in parts)
