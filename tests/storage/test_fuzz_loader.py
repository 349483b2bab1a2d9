"""Cut and altered model files give a ValueError or a model that works, and never a crash."""

import json
import random
import struct
import zlib
from contextlib import contextmanager, suppress

import pytest
from storage.zoo import CASES, fitted, questions

import sapwood

pytestmark = pytest.mark.filterwarnings("ignore")

START = 24  # magic, version, length of the header
ODD_ENTRIES = [None, True, -1, 0, 1, 2, 8, 2**31, 2**64, 0.5, float("nan"), "", "x", [], {}, [[]]]
ODD_ENTRIES += ["category", "number", "date", "uint8", "int32", "float64", "node", "log", "hard"]
ODD_WORDS = [0, 1, 2, 3, 7, 255, 2**24, 2**25, 2**26, 2**31 - 1, 2**31, 2**32 - 2, 2**32 - 1]
ODD_WORDS += [0x7FF00000, 0x7FF80000, 0xFFF00000, 0x7FE00000]  # the top halves of odd doubles


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    path, contents = tmp_path_factory.mktemp("fuzz") / "model", []
    for name, params in CASES:
        sapwood.save(fitted(name, {"max_depth": 3} | params), path)
        contents.append(path.read_bytes())
    return contents


def parts(content):
    end = START + int.from_bytes(content[16:START], "little")
    return json.loads(content[START:end]), bytearray(content[end:-4])


def sealed(content, header, arrays):
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    body = content[:16] + struct.pack("<Q", len(text)) + text + arrays
    return body + struct.pack("<I", zlib.crc32(body))


def places(entry):
    """Every (container, key) in a JSON value."""
    if isinstance(entry, dict | list):
        for key in list(entry) if isinstance(entry, dict) else range(len(entry)):
            yield entry, key
            yield from places(entry[key])


def alter_header(rng, header, _):
    found = list(places(header))
    (container, key), (other, other_key) = rng.choices(found, k=2)
    value, way = container[key], rng.randrange(5)
    if way == 0:
        del container[key]
    elif way == 1:
        container[key] = json.loads(json.dumps(other[other_key]))
    elif way == 2 and type(value) is int:
        container[key] += rng.choice([-8, -1, 1, 8])
    else:
        container[key] = rng.choice(ODD_ENTRIES)


def alter_arrays(rng, header, arrays):
    """Each array is as likely to be hit, however small."""
    entries = [container[key] for container, key in places(header) if key == "array"]
    starts = sorted({entry[1] for entry in entries} | {len(arrays)})
    for _ in range(rng.choice([1, 1, 3])):
        index = rng.randrange(len(starts) - 1)
        place = rng.randrange(starts[index], starts[index + 1], 4)
        (word,) = struct.unpack_from("<I", arrays, place)
        word = rng.choice(
            [word + 1, word - 1, word ^ 1 << rng.randrange(32), rng.choice(ODD_WORDS)]
        )
        struct.pack_into("<I", arrays, place, word % 2**32)


@contextmanager
def noting(faults, *case):
    try:
        with suppress(ValueError):
            yield
    except Exception as error:
        faults.setdefault(repr(error)[:80], case)


def test_cut_and_changed_files_are_refused(files, cases, tmp_path):
    for seed in cases(600):
        rng = random.Random(seed)
        content = bytearray(rng.choice(files))
        place = rng.randrange(len(content) if seed > 90 else 30)
        if seed % 3 == 0:
            del content[place:]
        elif seed % 3 == 1:
            content[place] ^= rng.randrange(1, 256)
        else:
            content.insert(place, rng.randrange(256))
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(ValueError, match="Cannot load"):
            sapwood.load(tmp_path / "model")


@pytest.mark.parametrize("alter", [alter_header, alter_arrays])
def test_altered_files_with_a_right_checksum(files, cases, tmp_path, alter):
    faults, seeds, loaded = {}, cases(400), 0
    for seed in seeds:
        rng = random.Random(seed)
        content = rng.choice(files)
        header, arrays = parts(content)
        alter(rng, header, arrays)
        (tmp_path / "model").write_bytes(sealed(content, header, arrays))
        with noting(faults, seed, "load"):
            model = sapwood.load(tmp_path / "model")
            loaded += 1
            for question, ask in questions(model).items():
                with noting(faults, seed, question):
                    ask()
    assert faults == {}
    assert 0 < loaded < len(seeds)
