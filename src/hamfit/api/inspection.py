"""The verb `inspect`."""

from hamfit.core.errors import HamfitError
from hamfit.core.inspection import Inspection
from hamfit.core.spectra import Spectra


def inspect(data: Spectra) -> Inspection:
    """Describe spectra: the sites, the bias axis, the channel and what the reader chose."""
    if not isinstance(data, Spectra):
        raise HamfitError("inspect takes Spectra, from hamfit.read.")
    message = (
        f"{data.n_sites} site{'s' * (data.n_sites != 1)}, {data.bias.size} points from "
        f"{data.bias[0]:.4g} to {data.bias[-1]:.4g} mV, channel {data.channel}."
    )
    message = " ".join([message, *data.notes])
    return Inspection(
        status="ok", message=message, source=data.source, warnings=data.warnings, data=data
    )
