import json

import numpy as np
import pytest

from hamfit.api.preview import preview
from hamfit.core.density import Density
from hamfit.core.spectra import Spectra
from hamfit.core.waves import Film, WaveFunction, Wigner

X = np.linspace(-3, 3, 2001)
FEW = np.linspace(0, 1, 9)
BELL = np.exp(-(X**2))


@pytest.mark.parametrize(
    ("data", "key", "shape"),
    [
        (Spectra(X, [BELL, np.nan * BELL]), "curves", (2, 800)),
        (Spectra(FEW, np.tile(FEW, (1000, 1))), "image", (500, 9)),
        (Density(X, 1e-20 * BELL), "curves", (1, 667)),
        (Density((X, FEW), np.outer(BELL, FEW)), "image", (9, 126)),
        (WaveFunction(X, BELL * np.exp(1j * X)), "curves", (1, 667)),
        (Film(FEW, FEW, np.outer(FEW, FEW)), "image", (9, 9)),
        (Wigner(FEW, FEW, FEW, np.ones((9, 9, 9))), "image", (9, 9)),
    ],
)
def test_every_kind_of_measurement_fits_on_a_screen(data, key, shape):
    values = np.array(json.loads(json.dumps(preview(data), allow_nan=False))[key], dtype=float)
    assert values.shape == shape
    assert np.nanmax(values) == pytest.approx(1, abs=0.05)
