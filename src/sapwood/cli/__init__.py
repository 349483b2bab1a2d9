"""The `sapwood` command: its subcommands, and how a run ends. See docs/command-line.md."""

import os
import sys
import warnings
from collections.abc import Sequence

import click

from .._core import tuning
from .._version import __version__
from . import terminal
from .evaluate import evaluate
from .export import export
from .fit import fit
from .messages import describe
from .predict import predict
from .prune import prune
from .report import report
from .show import show

MISTAKE, FAILED, INTERRUPTED, PIPE_CLOSED = 2, 1, 130, 141


def _show_version(context: click.Context, _: click.Parameter, asked: bool) -> None:
    build = tuning.simd  # every command passes here, so a bad SAPWOOD_SIMD stops it at once
    if asked:
        click.echo(f"sapwood, version {__version__} ({build} build)")
        context.exit()


@click.group(
    commands=[fit, predict, evaluate, show, prune, report, export],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and the build in use, and exit.",
)
def commands() -> None:
    """Exact decision trees, forests and boosting, straight from a file."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    given = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    terminal.prefer_utf_8()
    try:
        _run(given)
    except click.exceptions.Exit as done:
        return done.exit_code
    except BrokenPipeError:
        _discard_output()
        return PIPE_CLOSED
    except KeyboardInterrupt:
        terminal.tell("interrupted")
        return INTERRUPTED
    except MemoryError:
        terminal.tell("error: Out of memory. Use fewer rows, columns or trees, or a lower --jobs.")
        return FAILED
    except (click.ClickException, ValueError, OSError) as error:
        terminal.tell(f"error: {describe(error)}")
        return MISTAKE
    return 0


def _run(arguments: list[str]) -> None:
    told: set[str] = set()

    def notify(message: Warning | str, *_: object, **__: object) -> None:
        text = message if isinstance(message, str) else describe(message)
        if text not in told:
            told.add(text)
            terminal.tell(f"note: {text}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = notify
        with commands.make_context("sapwood", arguments) as context:
            commands.invoke(context)


def _discard_output() -> None:
    """Python flushes standard output on exit, and would complain of the pipe again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
