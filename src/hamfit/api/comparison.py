"""The verb `compare`: which pattern of couplings do the spectra support?"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from hamfit.api.spin_settings import SpinSettings
from hamfit.core.arguments import listener
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.core.progress import Progress
from hamfit.core.pulse import pulsing
from hamfit.core.spectra import Spectra
from hamfit.runtime.tuning import small_matrices
from hamfit.spins.comparison import ModelComparison
from hamfit.spins.fit.compare import compare_candidates
from hamfit.spins.fit.compare_readings import compare_readings
from hamfit.spins.model.chain import Chain


def compare(
    data: Spectra,
    model: Chain | None = None,
    *,
    max_bias: float | None = None,
    temperature: float | None = None,
    modulation: float | None = None,
    skip_sites: int | Iterable[int] = (),
    weights: Sequence[float] | Literal["free"] | None = None,
    tip_gap: float | None = None,
    sample_gap: float | None = None,
    overshoot: str = "empirical",
    without: str | Iterable[str] = (),
    solver: str = "auto",
    progress: Progress | None = None,
) -> ModelComparison:
    """Fit uniform, alternating and unequal bonds, and a second neighbour, and weigh them.

    Each model's probability is its evidence, ∫ p(data | J) p(J | model) dJ, from even odds.
    `model` gives the spins, bonds and further terms that all candidates share; its J and J2 are
    replaced. For an atom, a pair or a free spin, the candidates are instead each spin, with either
    sign of D or J. The other options are those of `fit`.

    >>> import hamfit as hf
    >>> stm = hf.STM(range(100), width=1.5, noise=0.002)
    >>> hf.compare(hf.simulate(hf.Chain(4, J=38), stm)).best
    'uniform'
    """
    if not isinstance(data, Spectra) or not isinstance(model, Chain | None):
        raise HamfitError("compare takes Spectra (from hamfit.read), and then optionally a Chain.")
    settings, base, data = SpinSettings.among(locals()).posed(model, data)
    progress = listener(progress)
    with small_matrices(), pulsing(progress, "Fitting") as progress:
        if len(base.bonds) < 2 or base.has_free_spin:
            result = compare_readings(settings.problem(base, data), progress)
        else:
            result = compare_candidates(settings.problem(base.replace(J=Free()), data), progress)
    return replace(result, settings=settings.to_dict(data))
