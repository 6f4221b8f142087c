from .api.comparison import compare
from .api.datasets import generate
from .api.densities import read_density
from .api.fitting import fit
from .api.frames import absorption_image
from .api.inspection import inspect
from .api.joint import fit_jointly
from .api.models import read_model
from .api.planning import plan
from .api.potentials_qpnn import learn_potential, run_paper
from .api.publishing import figures, methods, pool, save_figures
from .api.reading import read, read_by_field
from .api.simulation import simulate
from .api.storage import load, save
from .api.training import paper_studies, train
from .core.density import Density
from .core.errors import HamfitError
from .core.inspection import Inspection
from .core.parameters import Estimate, Free
from .core.results import Result
from .core.spectra import Spectra
from .core.waves import Film, WaveFunction, Wigner
from .particles.model import Particle
from .particles.regimes.kinds import (
    Bose,
    Condensate,
    Electrons,
    EquationOfState,
    Fermi,
    Single,
    Thermal,
)
from .particles.result import PotentialFit
from .spins.comparison import ModelComparison
from .spins.joint import JointFit
from .spins.model.chain import Chain
from .spins.planning.result import Plan
from .spins.result import SpinFit
from .spins.stm.instrument import STM

__version__: str
__all__ = [
    "STM",
    "Bose",
    "Chain",
    "Condensate",
    "Density",
    "Electrons",
    "EquationOfState",
    "Estimate",
    "Fermi",
    "Film",
    "Free",
    "HamfitError",
    "Inspection",
    "JointFit",
    "ModelComparison",
    "Particle",
    "Plan",
    "PotentialFit",
    "Result",
    "Single",
    "Spectra",
    "SpinFit",
    "Thermal",
    "WaveFunction",
    "Wigner",
    "absorption_image",
    "compare",
    "figures",
    "fit",
    "fit_jointly",
    "generate",
    "inspect",
    "learn_potential",
    "load",
    "methods",
    "paper_studies",
    "plan",
    "pool",
    "read",
    "read_by_field",
    "read_density",
    "read_model",
    "run_paper",
    "save",
    "save_figures",
    "simulate",
    "train",
]
