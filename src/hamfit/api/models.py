"""Spin models from files."""

import os

import numpy as np

from hamfit.core.arguments import as_path
from hamfit.formats.model_file import read_model_file
from hamfit.spins.constants import BOHR_MAGNETON
from hamfit.spins.model.chain import G_AXES, STEVENS, Chain
from hamfit.spins.model.unknowns import SIZES

# In mV, for a lone spin with no step.
_KONDO_REACH = 10.0


def read_model(path: str | os.PathLike[str], *, n_sites: int | None = None) -> Chain:
    """The model in a TOML file, whose keys are the arguments of `Chain`.

    Where the file neither states nor implies the number of sites, `n_sites` gives it, or else
    the data of a fit do.
    """
    return read_model_file(as_path("path", path), n_sites)


def bias_reach(model: Chain) -> float:
    """A bias in mV that takes in the model's strong steps: 2.5 J for a spin-1/2 chain."""
    model.hamiltonian()
    top = {name: float(np.abs(values).max(initial=0)) for name, values in model.entries.items()}
    quanta = 2 * max(model.spins)
    bonds = top["J"] * max(top["delta"], 1) + sum(top[x] for x in ("J2", "J3", "DMx", "DMy", "DMz"))
    tesla = float(np.linalg.norm(model.field_vector)) + top["tip_field"]
    zeeman = BOHR_MAGNETON * max(top[name] for name in ("g", *G_AXES)) * tesla
    anisotropy = top["D"] + 3 * top["E"] + sum(top[x] / SIZES[x] for x in STEVENS)
    return 2.5 * quanta * bonds + 1.5 * ((quanta - 1) * anisotropy + zeeman) or _KONDO_REACH
