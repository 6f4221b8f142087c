from pathlib import Path
from typing import Annotated, Any

from typer import Context

from hamfit.cli import options


def inspect(
    context: Context,
    paths: Annotated[list[Path], options.MEASUREMENTS],
    bias_unit: options.BiasUnit = None,
    channel: options.Channel = None,
    reference: options.Reference = None,
    sites: options.Sites = None,
    positions: options.Positions = None,
    order: options.Order = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
    jobs: options.Jobs = None,
) -> None:
    """Show and plot what is read from dI/dV files, before any fit."""
    from hamfit.api import inspection
    from hamfit.api.recipes.spins import SpinRecipe
    from hamfit.cli.runner import run

    recipe = SpinRecipe.from_options(context.params)
    run(
        context,
        paths,
        read=recipe.read,
        solve=lambda data, progress: inspection.inspect(data),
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
