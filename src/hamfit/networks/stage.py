"""Residual networks that share one view of the spectra, run with NumPy."""

from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.networks.features import Cells, Maps, places, spectral_features
from hamfit.networks.residual import Outputs, Weights, forward


@dataclass(frozen=True, eq=False)
class Stage:
    cells: Cells
    members: tuple[Weights, ...]

    def opinions(self, maps: Maps, units: Array, *, mirrored: bool = True) -> Outputs:
        """Opinion × chain × bond or site, with `log_coupling` in meV.

        Each member reads the chain from both ends, which makes their mean mirror-symmetric.
        """
        features = spectral_features(maps, self.cells, units)
        n_chains, n_sites = features.shape[:2]
        if mirrored:
            features = np.concatenate([features, features[:, ::-1]])
        sites = np.broadcast_to(np.arange(n_sites), features.shape[:2])
        lengths = np.full(sites.shape, n_sites)
        features = np.concatenate([features, places(sites, lengths)], axis=2)
        found = [forward(np, weights, features, sites, lengths) for weights in self.members]
        couplings, spreads, strangeness = map(np.stack, zip(*found, strict=True))

        def turned_back(x: Array) -> Array:
            return np.concatenate([x[:, :n_chains], x[:, n_chains:, ::-1]]) if mirrored else x

        return Outputs(
            turned_back(couplings[..., :-1]) + np.log(units)[:, None],
            turned_back(spreads[..., :-1]),
            turned_back(strangeness),
        )


def scouted(
    scout: Stage, maps: Maps, window: Array, *, mirrored: bool = True
) -> tuple[Array, Array]:
    """Each chain's root-mean-square coupling, as seen within `window` mV, and the scout's doubt."""
    logs, spreads, strangeness = scout.opinions(maps, window / scout.cells.reach, mirrored=mirrored)
    scale = np.sqrt(np.mean(np.exp(2 * np.clip(logs.mean(axis=0), -30, 30)), axis=1))
    return scale, spreads.mean(axis=(0, 2)) + np.logaddexp(0, strangeness.mean(axis=(0, 2)))
