from pathlib import Path
from typing import Annotated, Any

from typer import Context

from hamfit.cli import options


def compare(
    context: Context,
    paths: Annotated[list[Path], options.MEASUREMENTS],
    model: options.Model = None,
    field: options.Field = None,
    max_bias: options.MaxBias = None,
    temperature: options.Temperature = None,
    modulation: options.Modulation = None,
    skip_site: options.SkipSite = None,
    solver: options.Solver = "auto",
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
    scheduler: options.Scheduler = None,
) -> None:
    """Say which pattern of couplings the spectra support.

    Uniform, alternating and bond-by-bond models are fitted, with and without a second neighbour.
    --model gives the spins, bonds and further terms that they all share.
    """
    from hamfit.api.recipes.spins import SpinRecipe
    from hamfit.cli.runner import run

    recipe = SpinRecipe.from_options(context.params)
    run(
        context,
        paths,
        read=recipe.read,
        solve=recipe.compare,
        table=lambda result: result.overview(),
        summary=_summary,
        keys=("best", "probabilities", "fits"),
        suffix="hamfit-compare",
    )


def _summary(result: Any) -> dict[str, Any]:
    overview = result.overview()
    best = result.best if result.status == "ok" else ""
    return {"best": best} | dict(zip(overview["model"], overview["probability"], strict=True))
