"""Every regime, by name."""

from hamfit.particles.regimes.bose import Bose
from hamfit.particles.regimes.condensate import Condensate
from hamfit.particles.regimes.electrons import Electrons
from hamfit.particles.regimes.equation_of_state import EquationOfState
from hamfit.particles.regimes.fermi import Fermi
from hamfit.particles.regimes.law import Regime
from hamfit.particles.regimes.single import Single
from hamfit.particles.regimes.thermal import Thermal

REGIMES: dict[str, type[Regime]] = {
    kind.name: kind
    for kind in (Single, Thermal, Condensate, Fermi, Bose, EquationOfState, Electrons)
}
