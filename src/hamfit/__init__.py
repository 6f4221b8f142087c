"""Learn a quantum Hamiltonian from a measurement, and know how well it is known."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `hamfit --help` pays for neither SciPy nor JAX.
_HOMES = {
    "Chain": "spins.model",
    "Density": "core.density",
    "Estimate": "core.parameters",
    "Free": "core.parameters",
    "HamfitError": "core.errors",
    "JointFit": "spins.joint",
    "ModelComparison": "spins.comparison",
    "Particle": "particles.model",
    "Result": "core.results",
    "STM": "spins.instrument",
    "Spectra": "core.spectra",
    "SpinFit": "spins.result",
    "compare": "api.comparison",
    "fit": "api.fitting",
    "fit_jointly": "api.joint",
    "load": "api.storage",
    "read": "api.reading",
    "read_model": "api.models",
    "save": "api.storage",
    "simulate": "api.simulation",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hamfit' has no attribute {name!r}")
    return getattr(import_module(f"hamfit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
