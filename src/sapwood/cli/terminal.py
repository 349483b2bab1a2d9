"""Everything that is printed passes through here, so no control character gets out raw."""

import errno
import io
import os
import re
import sys
from collections.abc import Sequence
from unicodedata import combining, east_asian_width

# Control characters but the line feed, and the marks that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_NAME = 40


def prefer_utf_8() -> None:
    """On Windows, Python writes to a pipe or a file in a code page that lacks most letters."""
    if os.name == "nt" and not os.environ.get("PYTHONIOENCODING"):
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return _printable(text).replace("\n", "\\n")


def name(value: object) -> str:
    """A column's name or a label, fit for a sentence or a table."""
    text = one_line(str(value))
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 3] + "..."


def say(*lines: str) -> None:
    """Results for people to read."""
    text = _printable("\n".join(lines).rstrip("\n") + "\n")
    _write(text.encode(sys.stdout.encoding, "backslashreplace"))


def emit(data: bytes) -> None:
    """Results for programs to read, in UTF-8. They are changed only on their way to a terminal."""
    if sys.stdout.isatty():
        say(data.decode())
    else:
        _write(data)


def _write(data: bytes) -> None:
    rest = memoryview(data)
    try:
        while rest:  # an unbuffered stream may take only a part
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        if os.name == "nt" and error.errno == errno.EINVAL:  # its name for a closed pipe
            raise BrokenPipeError from error
        raise


def tell(message: str) -> None:
    """One line on standard error."""
    print(f"sapwood: {one_line(message)}", file=sys.stderr, flush=True)


def shows_progress() -> bool:
    return sys.stderr.isatty()


def _width(text: str) -> int:
    return sum(1 + (east_asian_width(c) in "WF") for c in text if not combining(c))


def table(rows: Sequence[Sequence[str]], left: Sequence[int] = ()) -> list[str]:
    """Lines of aligned cells: to the right, except in the columns at `left`."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(index: int, cell: str) -> str:
        space = " " * (widths[index] - _width(cell))
        return cell + space if index in left else space + cell

    return ["  " + "  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows]
