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
    from hamfit.api.recipes import SpinRecipe
    from hamfit.cli.runner import run

    recipe = SpinRecipe(
        bias_unit=bias_unit,
        channel=channel,
        reference=reference,
        sites=sites,
        positions=positions,
        order=order,
    )
    run(
        context,
        paths,
        read=recipe.read,
        solve=lambda data, progress: inspection.inspect(data),
        table=inspection.Inspection.site_table,
        summary=_summary,
        out=out,
        force=force,
        as_json=as_json,
        keys=("bias_mv", "data", "channel"),
        # With nothing to draw, workers would have nothing to do.
        jobs=jobs if out or not as_json else 1,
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
