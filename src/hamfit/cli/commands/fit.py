from pathlib import Path
from typing import Annotated, Any, Literal

from typer import BadParameter, Context, Option

from hamfit.cli import options
from hamfit.cli.terminal import parameter_table


def fit(
    context: Context,
    paths: Annotated[list[Path] | None, options.MEASUREMENTS] = None,
    example: Annotated[bool, Option("--example", help="Fit the simulated example.")] = False,
    bonds: options.Bonds = "free",
    model: options.Model = None,
    field: options.Field = None,
    max_bias: options.MaxBias = None,
    temperature: options.Temperature = None,
    modulation: options.Modulation = None,
    skip_site: options.SkipSite = None,
    overshoot: Annotated[
        Literal["empirical", "third-order"],
        Option(help="The steps' overshoot and the Kondo peak: fitted shapes, or from theory."),
    ] = "empirical",
    method: Annotated[
        Literal["fit", "network"], Option(help="Fit the spectra, or ask a trained network.")
    ] = "fit",
    network: Annotated[
        Path | None, Option(metavar="FILE", help="A network that `hamfit train` wrote.")
    ] = None,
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
    """Fit a spin Hamiltonian to dI/dV spectra.

    H = sum of J_n S_n.S_n+1, in meV, with J > 0 antiferromagnetic. Sites count from 1.
    --model describes any other spins, bonds and terms.

    Exit status: 0 if all results are ok, 2 if any is an error, otherwise 3 if any is unreliable.
    """
    from hamfit.api.recipes.spins import SpinRecipe
    from hamfit.cli.runner import run

    if example:
        paths = [*(paths or ()), SpinRecipe.example]
    if not paths:
        raise BadParameter("name a file or a folder, or pass --example.", param_hint="PATH")
    recipe = SpinRecipe.from_options(context.params)
    run(
        context,
        paths,
        read=recipe.read,
        solve=recipe.solve,
        table=parameter_table,
        summary=_summary,
        keys=("couplings_mev", "errors_mev", "gap_mev", "bias_mv", "data", "model"),
    )


def _summary(result: Any) -> dict[str, Any]:
    import numpy as np

    row: dict[str, Any] = {"sites": result.data.n_sites}
    if (values := result.couplings.value).size:
        row["J (meV)"] = f"{np.fmin.reduce(values):#.3g} to {np.fmax.reduce(values):#.3g}"
        row["median error"] = f"{np.median(result.couplings.error):#.2g}"
    others = (name for name in result.parameters if name not in ("J", "gap"))
    row |= {name: str(estimate) for name in others if (estimate := result.rows().get(name))}
    return row | {
        "gap (meV)": f"{result['gap'].value:#.4g}",
        "gap error": f"{result['gap'].error:#.2g}",
        "map error": f"{result.map_error:.1%}" if np.isfinite(result.map_error) else "",
        "bonds": {True: "unequal", False: "uniform", None: ""}[result.unequal_bonds],
    }
