"""The report of what was read from a measurement."""

from hamfit.core.inspection import Inspection
from hamfit.core.spectra import Spectra
from hamfit.report.content import Content, Section
from hamfit.report.curves import Curves
from hamfit.report.spectra_figures import maps_plot, overlay_plots


def describe(result: Inspection) -> Content:
    data = result.data
    curves = Curves.of(data)
    return Content(
        "Spectra as read",
        {name.capitalize(): value for name, value in reading_facts(data).items()},
        [
            Section("Spectra", plots=[maps_plot(curves), *overlay_plots(curves)]),
            Section("Sites", table=result.site_table()),
        ],
    )


def reading_facts(data: Spectra) -> dict[str, str]:
    facts = {
        "sites": str(data.n_sites),
        "bias": f"{data.bias[0]:.4g} to {data.bias[-1]:.4g} mV, {data.bias.size} points",
        "channel": data.channel,
    }
    if data.unmeasured_sites:
        facts["unmeasured sites"] = ", ".join(map(str, data.unmeasured_sites))
    if data.temperature is not None:
        facts["temperature"] = f"{data.temperature:.4g} K"
    if data.modulation is not None:
        facts["modulation"] = f"{data.modulation:.4g} mV peak"
    return facts
