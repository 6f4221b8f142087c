import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

from hamfit import STM, Chain, simulate
from hamfit.api.networks import predict
from hamfit.core.errors import HamfitError
from hamfit.networks import files

STORED = Path(__file__).parent / "version1" / "network.safetensors"


def test_a_network_of_format_version_1_still_predicts():
    data = simulate(Chain(2, J=34), STM(np.linspace(0, 100, 48), width=2, noise=0.001))
    assert predict(data, STORED).couplings == pytest.approx([34], abs=1)


def test_saving_what_was_loaded_gives_the_same_bytes(tmp_path):
    files.save(files.load(files.SHIPPED), tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == files.SHIPPED.read_bytes()
    assert files.SHIPPED.stat().st_size < 10e6


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda good: good[:-100], "cut short"),
        (lambda good: good[:100], "cut short"),
        (lambda good: b"", "not a safetensors file"),
        (lambda good: b"site,bias_meV,didv\n", "not a safetensors file"),
        (lambda good: good[:-40] + bytes(40), "weights are damaged"),
        (lambda good: good.replace(b"lengths", b"lemgths"), "header is damaged"),
        (lambda good: save({"weight": np.ones(3)}), "did not write"),
        (lambda good: save({}, {"hamfit": json.dumps({"format_version": 2})}), "newer hamfit"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, spoil, cause):
    (tmp_path / "bad").write_bytes(spoil(STORED.read_bytes()))
    with pytest.raises(HamfitError, match=f"bad cannot be used.*{cause}"):
        files.load(tmp_path / "bad")
