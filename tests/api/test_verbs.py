"""Both halves go through the same verbs."""

import numpy as np
import pytest

import hamfit as hf

X = np.linspace(-6, 6, 201)
OSCILLATOR = hf.Particle(potential=lambda x: x**2 / 2, regime=hf.Single(1))


def test_a_particle_is_simulated_and_fitted_as_a_chain_is():
    data = hf.simulate(OSCILLATOR, X)
    assert data.values == pytest.approx(2 * X**2 * np.exp(-(X**2)) / np.sqrt(np.pi), abs=1e-8)
    result = hf.fit(data)
    assert (result.status, result.state) == ("ok", 1)
    assert result.model.potential(2.0) - result.model.potential(1.0) == pytest.approx(1.5, abs=1e-3)
    assert hf.simulate(result.model, X).values == pytest.approx(data.values, abs=1e-3)


@pytest.mark.parametrize(
    "call",
    [
        lambda: hf.fit(hf.Chain(4), hf.Density(X, np.exp(-(X**2)))),
        lambda: hf.fit(hf.Particle(), hf.Spectra(X, [X, X])),
        lambda: hf.fit("chain.csv"),
        lambda: hf.simulate(hf.Chain(4, 38), X),
        lambda: hf.simulate(OSCILLATOR, hf.STM(X)),
        lambda: hf.inspect(hf.Density(X, np.exp(-(X**2)))),
    ],
)
def test_a_model_and_a_measurement_that_do_not_match_are_refused(call):
    with pytest.raises(hf.HamfitError):
        call()


def test_a_tiny_error_keeps_its_digits():
    assert str(hf.Estimate(-3.14e-12, 2e-12)) == "-3.1e-12 ± 2.0e-12"
    assert str(hf.Estimate(0.50000000012345, 2e-11)) == "0.500000000123 ± 2.0e-11"
