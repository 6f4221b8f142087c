from itertools import islice

import numpy as np
import pytest

from hamfit.api.datasets import generate
from hamfit.networks.datasets import store
from hamfit.networks.datasets.recipe import TrainingRecipe
from hamfit.networks.features import Cells
from hamfit.networks.training import scores
from hamfit.networks.training.examples import batches


def test_batches_hold_whole_chains_from_either_end_with_their_own_couplings(tmp_path):
    recipe = TrainingRecipe.from_dict({"chains": {"count": 2, "sites": [4, 7], "J": [30, 45]}})
    chains = store.read(generate(recipe, tmp_path / "set.nc", jobs=1))
    known = {group.n_sites: group.couplings[0] for group in chains.groups}
    rng, directions = np.random.default_rng(0), set()
    supply = batches(
        chains, Cells(8, 100, 50), lambda maps, _: np.ones(len(maps.didv)), 480, 2, rng
    )
    for batch in islice(supply, 6):
        for row, slot in np.argwhere((batch.sites == 0) & (batch.lengths > 1) & batch.genuine):
            n_sites = batch.lengths[row, slot]
            assert list(batch.sites[row, slot : slot + n_sites]) == list(range(n_sites))
            found = np.exp(batch.log_couplings[row, slot : slot + n_sites - 1])
            (direction,) = (d for d in (1, -1) if np.allclose(found[::d], known[n_sites]))
            directions.add(direction)
    assert directions == {1, -1}


def test_fidelity_is_the_absolute_pearson_correlation():
    first, second = np.random.default_rng(0).normal(size=(2, 50))
    assert scores.fidelity(-first - second, first) == pytest.approx(
        np.corrcoef(first + second, first)[0, 1]
    )
