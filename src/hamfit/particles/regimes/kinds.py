"""Every regime, by name."""

from hamfit.particles.regimes.condensate import Condensate
from hamfit.particles.regimes.electrons import Electrons
from hamfit.particles.regimes.law import Regime
from hamfit.particles.regimes.single import Single
from hamfit.particles.regimes.thermal import Thermal

REGIMES: dict[str, type[Regime]] = {
    kind.name: kind for kind in (Single, Thermal, Condensate, Electrons)
}
