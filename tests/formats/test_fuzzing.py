"""Damaged files give spectra or a clear error, and never a crash or a large allocation."""

import os
import random
import re
import tracemalloc

import numpy as np
import pytest

from hamfit.api.reading import read
from hamfit.core.errors import HamfitError
from tests.formats import writers

ROUNDS = int(os.environ.get("HAMFIT_FUZZ_ROUNDS", "120"))
BIAS = np.linspace(-60, 60, 17)
DIDV = writers.chain(3, BIAS)
WIDE = {"bias_mV": BIAS, "site 1": DIDV[0], "site 2": DIDV[1]}
SEEDS = {
    "long.csv": lambda path: writers.write_long(path, DIDV, BIAS),
    "wide.csv": lambda path: writers.write_table(path, WIDE),
    "a.npz": lambda path: np.savez(path, bias_mV=BIAS, didv=DIDV),
    "a.dat": lambda path: writers.write_dat(path, DIDV[0], (1, 2), BIAS),
    "a.3ds": lambda path: writers.write_3ds(path, DIDV, bias=BIAS),
    "a.VERT": lambda path: writers.write_vert(path, DIDV[0], (1, 2), BIAS),
    "a.sm4": lambda path: writers.write_sm4(path, DIDV, bias=BIAS),
    "a.xlsx": lambda path: writers.write_xlsx(path, {"a": [WIDE, *np.transpose([*WIDE.values()])]}),
    "a.ibw": lambda path: writers.write_ibw(path, DIDV.T, [(-60, 7.5, "mV")]),
    "a.txt": lambda path: writers.write_matrix(path, DIDV[0], (1, 2), BIAS),
}
LIES = [b"0", b"-1", b"1", b"2000000", b"99999999999999999999", b"1e308", b"NaN", b"", b"x"]
WORDS = [b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\x7f\x80\0\0", b"\0\0\0\0", b"\1\0\0\0"]


def damaged(content, chance):
    at = chance.randrange(len(content) if chance.random() < 0.5 else min(len(content), 400))
    numbers = list(re.finditer(rb"\d+(?:\.\d+E[+-]\d+)?", content))
    way = chance.randrange(7)
    if way == 0:
        return content[: at + 1]
    if way == 1:
        return content[: at + 1] + content[at + chance.randrange(80) :]
    if way == 2:
        return content[:at] + chance.randbytes(1) + content[at + 1 :]
    if way == 3:
        return content[:at] + chance.choice(WORDS) + content[at + 4 :]
    if way == 4 or not numbers:
        return content[:at] + bytes([chance.choice(b'\n\t,;"# ')]) + content[at:]
    number = chance.choice(numbers[:16] if way == 5 else numbers)
    return content[: number.start()] + chance.choice(LIES) + content[number.end() :] + b"\n"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files(tmp_path, name):
    path = tmp_path / name
    SEEDS[name](path)
    sound = path.read_bytes()
    read(path)
    chance = random.Random(name)
    refused = 0
    tracemalloc.start()
    try:
        for _ in range(ROUNDS):
            content = sound
            for _ in range(chance.choice([1, 1, 2, 4])):
                content = damaged(content, chance)
            path.write_bytes(content)
            try:
                spectra = read(path, sites=chance.choice([None, None, None, 2, 3]))
            except HamfitError as error:
                refused += 1
                assert name in str(error) or "pixel" in str(error)
            else:
                assert spectra.didv.shape == (len(spectra.site_labels), spectra.bias.size)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert refused
    assert peak < 30 * 2**20
