from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.integrate import quad

from hamfit.networks import residual
from hamfit.networks.features import Maps
from hamfit.papers.windows import network as windows


def test_cell_averages_are_integrals_of_the_interpolated_curve():
    rng = np.random.default_rng(0)
    bias, row = np.sort(rng.uniform(0, 10, 15)), np.append(0, rng.normal(size=14))
    edges = np.linspace(bias[0], bias[-1], 8)
    expected = [
        quad(np.interp, low, high, (bias, row), points=bias)[0] / (high - low)
        for low, high in pairwise(edges)
    ]
    found = Maps.whole(bias, row[None, None]).averages(edges[None])
    assert found[0, 0] == pytest.approx(expected, abs=1e-5)


def test_jax_on_packed_chains_agrees_with_numpy_on_each_alone():
    rng, sizes = np.random.default_rng(0), [2, 7, 1, 5]
    weights = {k: rng.normal(0, 0.2, shape) for k, shape in residual.shapes(6, 8, 3).items()}
    chains = [(rng.normal(size=(1, n, 6)), np.arange(n)[None], np.full((1, n), n)) for n in sizes]
    packed = [np.concatenate(part, axis=1) for part in zip(*chains, strict=True)]
    together = np.split(
        np.array(jax.jit(partial(residual.forward, jnp))(weights, *packed)),
        np.cumsum(sizes),
        axis=2,
    )
    for chain, found in zip(chains, together, strict=False):
        alone = np.array(residual.forward(np, weights, *chain))
        assert found[..., :-1] == pytest.approx(alone[..., :-1], abs=2e-3)


def test_overlap_averaging_undoes_the_windows():
    couplings = np.arange(10.0).reshape(2, 5)
    pairs = windows.pairs_of(couplings).reshape(2, 4, 2)
    assert windows.overlap_averaged(pairs) == pytest.approx(couplings)
    misses = windows.overlap_averaged(pairs + np.array([1, 0])) - couplings
    assert misses[0] == pytest.approx([1, 0.5, 0.5, 0.5, 0])


def test_the_papers_normalisation_has_no_absolute_scale():
    bias = np.linspace(0, 50, 200)
    step = (bias > 20).astype(float)
    assert windows.normalised(bias, 1e-12 * (3 + 2 * step)) == pytest.approx(step)


def test_the_dense_network_has_the_papers_size():
    assert list(windows.shapes("dense", 200).values()) == [
        (600, 512),
        (512, 256),
        (256, 128),
        (128, 2),
    ]
