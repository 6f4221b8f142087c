"""The report of a plan."""

from hamfit.report.content import Content, Section
from hamfit.report.parameters import two_digits
from hamfit.spins.planning.result import Plan, field_text, site_text


def describe(result: Plan) -> Content:
    best = result.proposals[0]
    text = (
        "Each proposal has as many points at each site as the last measurement, and the same noise "
        "at each point. Its errors are those of a joint fit with what is measured already, if the "
        "fitted model is right, averaged over each parameter's bonds or sites."
    )
    if best.separations:
        text += " Those that would rule out the rival models come first."
    overview = {name[0].upper() + name[1:]: cells for name, cells in result.overview().items()}
    columns = {
        "Now": result.errors,
        "With it": best.expected_errors,
        "From it alone": best.expected_errors_alone,
    }
    errors = {"Parameter": list(result.errors)} | {
        heading: [two_digits(column[label]) or "open" for label in result.errors]
        for heading, column in columns.items()
    }
    return Content(
        "What to measure next",
        {
            "Field": field_text(best.field_t),
            "Up to": f"{best.max_bias_mv:.3g} mV",
            "Sites": site_text(best.sites),
        },
        [
            Section("Proposals", text, table=overview),
            Section("Errors with the first proposal", "Energies are in meV.", table=errors),
        ],
    )
