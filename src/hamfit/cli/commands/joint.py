from pathlib import Path
from typing import Annotated, Any

from typer import Context

from hamfit.cli.options import MEASUREMENTS, declared
from hamfit.cli.terminal import parameter_table


@declared
def joint(context: Context, paths: Annotated[list[Path], MEASUREMENTS], **options: Any) -> None:
    """Fit one Hamiltonian to a chain at several lengths or fields.

    hamfit joint short.csv long.csv

    hamfit joint 0T.csv 3T.csv --model atom.toml --field 0 --field 3
    """
    from hamfit.api.recipes.spins import JointRecipe
    from hamfit.cli.runner import run_together

    run_together(
        context,
        paths,
        JointRecipe(options),
        table=_table,
        keys=("couplings_mev", "errors_mev", "fits"),
    )


def _table(result: Any) -> dict[str, list[str]]:
    table = parameter_table(result)
    for model, error in result.gaps.mean_errors.items() if result.gaps else ():
        table["parameter"].append(f"mean gap error, {model}")
        table["value"].append(f"{error:.2f} meV")
    return table
