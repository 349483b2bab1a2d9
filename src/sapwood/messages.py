"""The text of errors and warnings, together with the parameters that it speaks of.

The command line prints a flag wherever a message mentions a parameter. It needs no search of the
text for that, so a column or a file that is named like a parameter stays as it is.
"""

from collections.abc import Iterable
from string import Formatter
from typing import Any, NamedTuple


class Mention(NamedTuple):
    """A place where a message names a parameter."""

    text: str  # as Python shows it
    parameter: str
    values: tuple[Any, ...] = ()  # the one that it is set to, if any


class Message(str):
    """A string that remembers its parts. An f-string or `+` gives a plain one, without them."""

    parts: tuple[str | Mention, ...]


def joined(pieces: Iterable[str | Mention], separator: str = "") -> Message:
    """As `separator.join(pieces)`."""
    parts: list[str | Mention] = []
    for piece in pieces:
        parts += [separator] * bool(parts and separator)
        parts += piece.parts if isinstance(piece, Message) else [piece]
    result = Message("".join(part if isinstance(part, str) else part.text for part in parts))
    result.parts = tuple(parts)
    return result


def parameter(name: str) -> Message:
    """A parameter's name."""
    return joined([Mention(name, name)])


def setting(name: str, value: Any) -> Message:
    """A parameter with a value, as `name=value`."""
    return joined([Mention(f"{name}={value!r}", name, (value,))])


def task(name: str) -> Message:
    """Classification or regression, which Python chooses by the estimator's class."""
    return joined([Mention(name, "task", (name,))])


def message(template: str, *facts: Any) -> Message:
    """As `template.format(*facts)`, where a named field such as `{max_depth}` is that parameter.

    The template is a literal: users' text goes among the facts. A fact may be another message.
    """
    formatter, waiting, pieces = Formatter(), iter(facts), []
    for text, name, spec, conversion in formatter.parse(template):
        pieces.append(text)
        if name:
            pieces.append(parameter(name))
        elif name is not None:
            fact = formatter.convert_field(next(waiting), conversion)
            pieces.append(fact if isinstance(fact, Message) else format(fact, spec or ""))
    return joined(pieces)


def message_of(problem: BaseException) -> Message:
    """What an error or a warning says."""
    own = problem.args and all(isinstance(one, Message) for one in problem.args)
    return joined(problem.args if own else [str(problem)], " ")
