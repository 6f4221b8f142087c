from pathlib import Path
from typing import Annotated, Any

from typer import Context

from hamfit.cli.options import MEASUREMENTS, declared


@declared
def inspect(context: Context, paths: Annotated[list[Path], MEASUREMENTS], **options: Any) -> None:
    """Show and plot what is read from dI/dV files, before any fit."""
    from hamfit.api.recipes.spins import InspectRecipe
    from hamfit.cli.runner import run

    run(
        context,
        paths,
        InspectRecipe(options),
        table=lambda result: result.site_table(),
        summary=_summary,
        keys=("bias_mv", "data", "channel"),
        is_quick=True,
        suffix="hamfit-inspect",
    )


def _summary(result: Any) -> dict[str, Any]:
    data = result.data
    return {
        "sites": data.n_sites,
        "points": data.bias.size,
        "bias (mV)": f"{data.bias[0]:.4g} to {data.bias[-1]:.4g}",
        "channel": data.channel,
    }
