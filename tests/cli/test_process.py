"""The command as a process: its imports, its terminal, and how it ends."""

import os
import re
import select
import signal
import subprocess
import sys
from contextlib import suppress
from subprocess import PIPE

import pandas as pd
import pytest

import sapwood

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
FIT = "fit loans.csv --target late "


def start(words, *python, **streams):
    return subprocess.Popen(
        [sys.executable, *python, "-m", "sapwood", *words.split()],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **{"stdout": PIPE, "stderr": PIPE} | streams,
    )


def on_terminal(words, stream):
    """What a command writes to a terminal that is only its `stream`."""
    ours, theirs = os.openpty()
    with start(words, **{stream: theirs}) as process, open(ours, "rb", 0) as screen:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # which is how a terminal ends
            while piece := screen.read(4096):
                shown += piece
    assert process.returncode == 0
    return shown.decode().replace("\r\n", "\n")


def test_no_heavy_library_is_imported(loans):
    for words in (FIT + "--size none -o m", "predict m loans.csv"):
        imports = start(words, "-X", "importtime").communicate()[1].decode()
        packages = set(re.findall(r"\| +(\w+)", imports))
        assert "pyarrow" in packages
        assert not packages & {"pandas", "scipy", "sklearn", "matplotlib", "tqdm", "dask"}


def test_ctrl_c_ends_with_one_line_and_no_file(loans):
    with start(
        FIT + "--model boosting --n-iter-no-change none --n-estimators 99999999 -o m"
    ) as fit:
        try:
            assert select.select([fit.stdout], [], [], 120)[0]
            fit.stdout.readline()
            fit.send_signal(signal.SIGINT)
            assert fit.communicate(timeout=30)[1] == b"sapwood: interrupted\n"
        finally:
            fit.kill()  # or leaving the block would wait for a fit that has no end
    assert fit.returncode == 130
    assert os.listdir() == ["loans.csv"]


def test_running_out_of_memory_is_one_line(attempt, loans, monkeypatch):
    monkeypatch.setattr(sapwood.DecisionTreeClassifierCV, "fit", lambda *_, **__: bytearray(2**60))
    done = attempt(FIT)
    assert done.status == 1
    assert re.fullmatch("sapwood: error: Out of memory.*\n", done.err)


def test_progress_is_shown_on_a_terminal_and_not_kept_in_the_model(loans, monkeypatch):
    monkeypatch.setenv("TQDM_NCOLS", "80")
    monkeypatch.setenv("TQDM_NROWS", "24")
    assert "Growing trees" in on_terminal(FIT + "--model forest -o m", "stderr")
    assert not sapwood.load("m").verbose


def test_control_characters_do_not_reach_the_terminal(attempt, run):
    odd = "\x1b[2J\x07\x9b\u202e\r\n!"
    frame = pd.DataFrame({"x" + odd: ["a" + odd, "b"] * 9, "y" + odd: ["c" + odd, "d"] * 9})
    frame.to_parquet("t" + odd)
    frame.to_parquet("t")
    fit = ["fit", "t" + odd, "--target", "y" + odd, "-o", "m"]
    texts = [run(*fit, "--model", "forest").out, run(*fit).out, run("evaluate m", "t" + odd).out]
    texts += [attempt("predict m", "no" + odd).err, attempt("fit t --target z").err]
    texts += [run("show m").out, run("show m --format rules").out]
    for words in ("predict m t", "show m --format sql"):
        texts += [on_terminal(words, "stdout")]
    for text in texts:
        assert "[2J" in text and text.replace("\n", "").isprintable()
    assert odd in run("predict m t").out  # a program gets the label as it is
