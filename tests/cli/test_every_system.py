"""Pipes and files, where Windows differs from the other systems and the command must not."""

import os
import stat
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

import sapwood

FIT = "fit loans.csv --target late --size none -o m"
on_windows = pytest.mark.skipif(os.name != "nt", reason="needs Windows")


def start(words):
    command = [sys.executable, "-m", "sapwood", *words.split()]
    return subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE)


def test_data_may_come_from_a_pipe(run, loans):
    run(FIT)
    out, _ = start("predict m -").communicate(Path("loans.csv").read_bytes())
    assert out.decode() == run("predict m loans.csv").out


def test_a_closed_pipe_ends_quietly_and_the_model_is_still_saved(loans):
    for words in (FIT, "predict m loans.csv", "show m"):
        with start(words) as process:
            process.stdout.close()
            assert process.stderr.read() == b""
        assert process.returncode == 141
    assert sapwood.load("m").score(loans, "late") == 1


@on_windows
def test_piped_text_is_utf_8(loans):
    loans.rename(columns={"late": "późno"}).to_csv("loans.csv", index=False)
    assert "późno" in start("fit loans.csv --target późno --size none").communicate()[0].decode()
    assert "łódź" in start("show łódź").communicate()[1].decode()


@on_windows
def test_a_read_only_file_is_refused_before_the_fit_and_nothing_is_left(attempt, loans):
    Path("m").write_text("old")
    os.chmod("m", stat.S_IREAD)
    done = attempt(FIT)
    assert (done.status, done.out) == (2, "") and "-o m cannot be written" in done.err
    assert sorted(os.listdir()) == ["loans.csv", "m"] and Path("m").read_text() == "old"


@on_windows
def test_a_file_that_is_held_open_is_refused_before_the_fit(attempt, loans):
    Path("m").write_text("old")
    with open("m"):
        done = attempt(FIT)
    assert (done.status, done.out) == (2, "") and "-o m cannot be written" in done.err
    assert sorted(os.listdir()) == ["loans.csv", "m"] and Path("m").read_text() == "old"
