"""The library's errors and warnings, reworded for someone who types flags."""

import re

import click

from .flags import PARAMETERS, READ_OPTIONS, flag

_NAMES = "|".join([*PARAMETERS, *READ_OPTIONS, "sample_weight", "tree", "dialect"])
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# Users' text is quoted, and is passed over.
_MENTION = re.compile(
    rf"{_QUOTED}|(?<![^\s(])(?P<name>{_NAMES})(?:=(?P<value>{_QUOTED}|\w+)|(?![\w/-]|\.\w))"
)
# A name such as `drop` or `loss` is also a word. It means the option only in these places.
_BEFORE = ("name it in ", " set ", " check ", "Lower ", " unlike ", "(", "categorical or ")
_AFTER = (" must be ", " needs ", " or drop", " and skip_rows", " to be ")
_TASK = re.compile(r"(?<=[Uu]se )(?=classification\b|regression\b)")


def _as_flag(found: re.Match[str]) -> str:
    name, value = found["name"], found["value"]
    if name is None:
        return found[0]
    if value == "False":
        return "--no-" + flag(name)[2:]
    if value is not None:
        return flag(name) + {"True": "", "None": " none"}.get(value, f" {value}")
    before, after = found.string[: found.start()], found.string[found.end() :]
    return (
        flag(name) if "_" in name or before.endswith(_BEFORE) or after.startswith(_AFTER) else name
    )


def with_flags(message: str) -> str:
    return _TASK.sub("--task ", _MENTION.sub(_as_flag, message))


def describe(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        return " ".join(error.format_message().split())
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return with_flags(str(error))
