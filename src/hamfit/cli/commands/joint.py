from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from hamfit.cli import options
from hamfit.cli.terminal import parameter_table


def joint(
    context: Context,
    paths: Annotated[list[Path], options.MEASUREMENTS],
    covers: Annotated[
        list[str] | None,
        Option(
            metavar="SITES",
            help="The whole chain's sites that a PATH holds, such as 3-6. Once for each PATH.",
        ),
    ] = None,
    fields: Annotated[
        list[str] | None,
        Option("--field", metavar="T", help="In tesla: along z, or as x,y,z. Once for each PATH."),
    ] = None,
    bonds: options.Bonds = "free",
    model: options.Model = None,
    max_bias: options.MaxBias = None,
    temperature: options.Temperature = None,
    modulation: options.Modulation = None,
    solver: options.Solver = "auto",
    bias_unit: options.BiasUnit = None,
    channel: options.Channel = None,
    reference: options.Reference = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="The result folder. By default it is named after the first PATH."
        ),
    ] = None,
    force: options.Force = False,
    as_json: Annotated[
        bool, Option("--json", help="Print one JSON object, and write files only with --out.")
    ] = False,
) -> None:
    """Fit one Hamiltonian to a chain at several lengths or fields.

    hamfit joint short.csv long.csv --covers 3-6 --covers 1-8

    hamfit joint 0T.csv 3T.csv --model atom.toml --field 0 --field 3
    """
    from hamfit.api.joint import check_count
    from hamfit.api.recipes.spins import SpinRecipe
    from hamfit.cli.runner import run_together

    check_count(len(paths))
    recipe = SpinRecipe.from_options(context.params)
    run_together(
        context,
        paths,
        read=recipe.read,
        solve=partial(recipe.solve_jointly, covers or (), fields or ()),
        table=_table,
        keys=("couplings_mev", "errors_mev", "fits"),
    )


def _table(result: Any) -> dict[str, list[str]]:
    table = parameter_table(result)
    for model, error in result.gaps.mean_errors.items() if result.gaps else ():
        table["parameter"].append(f"mean gap error, {model}")
        table["value"].append(f"{error:.2f} meV")
    return table
