"""Spin models from files."""

import os

import numpy as np

from hamfit.core.arguments import as_path
from hamfit.formats.model_file import read_model_file
from hamfit.spins.constants import BOHR_MAGNETON
from hamfit.spins.model.chain import Chain


def read_model(path: str | os.PathLike[str], *, n_sites: int | None = None) -> Chain:
    """The model in a TOML file, whose keys are the arguments of `Chain`.

    `n_sites` serves where the file neither states nor implies the number of sites.
    """
    return read_model_file(as_path("path", path), n_sites)


def bias_reach(model: Chain) -> float:
    """A bias in mV that takes in the model's strong steps: 2.5 J for a spin-1/2 chain."""
    model.hamiltonian()
    top = {name: float(np.abs(values).max(initial=0)) for name, values in model.entries.items()}
    quanta = 2 * max(model.spins)
    bonds = top["J"] * max(top["delta"], 1) + sum(top[x] for x in ("J2", "J3", "DMx", "DMy", "DMz"))
    zeeman = BOHR_MAGNETON * top["g"] * float(np.linalg.norm(model.field_vector))
    return 2.5 * quanta * bonds + 1.5 * ((quanta - 1) * (top["D"] + 3 * top["E"]) + zeeman)
