"""A model file is whole or as it was, and any other file is refused."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading

import pytest
from numpy.testing import assert_array_equal
from storage.zoo import X, fitted

import sapwood

on_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture
def path(tmp_path):
    sapwood.save(fitted("RandomForestRegressor", {"n_estimators": 5}), tmp_path / "model")
    return tmp_path / "model"


def save_with_little_room(path, action):
    """Save again in a process that may write 2,000 bytes, and so is cut off in the middle."""
    script = (
        "import resource, signal, sys, sapwood\n"
        "model = sapwood.load(sys.argv[1]).set_params(max_depth=1)\n"
        f"signal.signal(signal.SIGXFSZ, signal.{action})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
        "sapwood.save(model, sys.argv[1])"
    )
    return subprocess.run(
        [sys.executable, "-B", "-c", script, path], capture_output=True, text=True
    )


@on_posix
def test_a_kill_during_save_leaves_the_earlier_file(path):
    before = path.read_bytes()
    assert save_with_little_room(path, "SIG_DFL").returncode == -signal.SIGXFSZ
    assert path.read_bytes() == before


@on_posix
def test_a_full_disk_leaves_the_earlier_file_and_no_other(path):
    before = path.read_bytes()
    assert "OSError" in save_with_little_room(path, "SIG_IGN").stderr
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@on_posix
def test_saving_keeps_links_and_permissions(path):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o600)
    sapwood.save(fitted("DecisionTreeRegressor", {}), link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert type(sapwood.load(path)) is sapwood.DecisionTreeRegressor


@on_posix
def test_a_model_loads_from_a_pipe(path):
    os.mkfifo(pipe := path.with_name("pipe"))
    threading.Thread(target=pipe.write_bytes, args=(path.read_bytes(),), daemon=True).start()
    assert_array_equal(sapwood.load(pipe).predict(X), sapwood.load(path).predict(X))


def test_a_loaded_model_does_not_depend_on_its_file(path):
    expected, model = sapwood.load(path).predict(X), sapwood.load(path)
    path.write_bytes(b"")
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("content", [b"", b"x,y\n1,2\n" * 9, pickle.dumps(list(range(99)))])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ValueError, match="other: it is not a sapwood model"):
        sapwood.load(tmp_path / "other")


def test_a_later_format_is_refused(path):
    content = path.read_bytes()
    path.write_bytes(content[:8] + (99).to_bytes(8, "little") + content[16:])
    with pytest.raises(ValueError, match=r"format version 99.*Upgrade"):
        sapwood.load(path)


def test_a_missing_folder_is_named(path):
    with pytest.raises(FileNotFoundError) as caught:
        sapwood.save(sapwood.load(path), path.parent / "nowhere" / "model")
    assert caught.value.filename == str(path.parent / "nowhere" / "model")


@on_posix
def test_a_model_loads_from_a_socket_and_leaves_it_open(path):
    ours, theirs = socket.socketpair()

    def send():
        with theirs:
            theirs.sendall(path.read_bytes())

    with ours:
        threading.Thread(target=send, daemon=True).start()
        model = sapwood.load(f"/dev/fd/{ours.fileno()}")
        assert ours.recv(1) == b""
    assert_array_equal(model.predict(X), sapwood.load(path).predict(X))


@on_posix
def test_a_descriptor_is_read_from_where_it_stands(path):
    (longer := path.with_name("longer")).write_bytes(b"first" + path.read_bytes())
    with open(longer, "rb", buffering=0) as file:
        file.read(5)
        model = sapwood.load(f"/dev/fd/{file.fileno()}")
    assert_array_equal(model.predict(X), sapwood.load(path).predict(X))
