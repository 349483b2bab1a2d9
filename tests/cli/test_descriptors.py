"""Paths that stand for open descriptors are used as the shell opened them."""

import os
import socket
import subprocess
import sys
import threading
from pathlib import Path
from subprocess import PIPE

import pytest

import sapwood

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
FIT = "fit loans.csv --target late "


def command(words):
    return [sys.executable, "-m", "sapwood", *words.split()]


@pytest.fixture
def model(run, loans):
    run(FIT + "-o m")
    return sapwood.load("m")


@pytest.fixture
def log(attempt):
    """A file opened as by `>> log`, which already has a line."""
    Path("log").write_bytes(b"earlier\n")
    with open("log", "ab") as file:
        yield file


@pytest.mark.parametrize(
    ("words", "stream"),
    [
        ("predict m loans.csv", "stdout"),
        ("predict m loans.csv", "stderr"),
        ("report m", "stdout"),
        (FIT, "stdout"),
    ],
)
def test_a_log_gains_the_output_and_nothing_else(run, model, log, words, stream):
    run(words + " -o expected")
    streams = {"stdout": PIPE, "stderr": PIPE, stream: log}
    subprocess.run(command(f"{words} -o /dev/{stream}"), check=True, **streams)
    assert Path("log").read_bytes() == b"earlier\n" + Path("expected").read_bytes()


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize(
    "write", [sapwood.save, sapwood.report, sapwood.export_graphviz], ids=lambda f: f.__name__
)
def test_every_function_that_writes_appends(model, log, write, linked):
    path = f"/dev/fd/{log.fileno()}"
    os.symlink(path, "link")
    write(model, "expected")
    write(model, Path("link") if linked else path)
    os.write(log.fileno(), b"later\n")
    assert Path("log").read_bytes() == b"earlier\n" + Path("expected").read_bytes() + b"later\n"


def test_a_file_named_by_a_number_is_a_file(model):
    sapwood.save(model, "1")
    assert Path("1").read_bytes() == Path("m").read_bytes()


def test_a_descriptor_that_cannot_be_written_is_refused_first(mistake, log):
    with open("log", "rb") as file:
        for number in (file.fileno(), 987):
            assert "cannot be written" in mistake(f"fit nothing.csv --target y -o /dev/fd/{number}")
    assert Path("log").read_bytes() == b"earlier\n"


def test_the_data_are_not_appended_to(mistake, model):
    with open("loans.csv", "ab") as file:
        assert "the data" in mistake(f"predict m loans.csv -o /dev/fd/{file.fileno()}")


@pytest.mark.parametrize("blocking", [True, False])
@pytest.mark.parametrize(
    ("words", "sent"),
    [("predict m - -o /dev/stdout", "loans.csv"), ("predict /dev/stdin loans.csv", "m")],
)
def test_input_and_output_may_be_a_socket(run, model, words, sent, blocking):
    ours, theirs = socket.socketpair()
    theirs.setblocking(blocking)
    with ours, subprocess.Popen(command(words), stdin=theirs, stdout=theirs):
        theirs.close()
        ours.sendall(Path(sent).read_bytes())
        ours.shutdown(socket.SHUT_WR)
        with ours.makefile() as answer:
            assert answer.read() == run("predict m loans.csv").out


def test_a_descriptor_that_does_not_block_is_waited_for(model):
    def send_late():
        with ours:
            ours.sendall(Path("m").read_bytes())

    ours, theirs = socket.socketpair()
    theirs.setblocking(False)
    threading.Timer(0.2, send_late).start()
    with theirs:
        loaded = sapwood.load(f"/dev/fd/{theirs.fileno()}")
    assert sapwood.export_text(loaded) == sapwood.export_text(model)


def test_input_is_read_from_where_the_shell_left_it(run, model):
    taken = b"income,town,branch\n1,Aix,1\n"
    Path("both").write_bytes(taken + Path("loans.csv").read_bytes())
    with open("both", "rb", 0) as file:
        file.seek(len(taken))
        out = subprocess.check_output(command("predict m -"), stdin=file, text=True)
    assert out == run("predict m loans.csv").out
