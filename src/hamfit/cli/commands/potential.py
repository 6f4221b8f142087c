from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from hamfit.cli.options import declared

PATHS = Argument(
    metavar="PATH",
    help="A table, or a TIFF, FITS, HDF5, MATLAB, NumPy or cube file.",
    readable=False,
)


@declared
def potential(
    context: Context,
    paths: Annotated[list[Path] | None, PATHS] = None,
    example: Annotated[bool, Option("--example", help="Fit the simulated example.")] = False,
    **options: Any,
) -> None:
    """Find the potential behind a density, wave function or Wigner function.

    Columns say what a file is: x,density; x,counts; x alone for single detections; r,density;
    x,y,density; x,psi; t,x,density for a film; t,x,p,wigner. With no units, hbar = m = 1.

    Camera frames: atoms.tif --light light.tif --dark dark.tif --pixel-size 2um, or one file that
    holds all three. A position trace: a column x_nm, with --regime thermal --temperature 295K.

    Exit status: 0 if all results are ok, 2 if any is an error, otherwise 3 if any is unreliable.
    """
    from hamfit.api.recipes.densities import DensityRecipe
    from hamfit.cli.runner import run, run_together

    if example:
        paths = [*(paths or ()), DensityRecipe.example]
    if not paths:
        raise BadParameter("name a file, or pass --example.", param_hint="PATH")
    recipe, keys = DensityRecipe(options), ("x", "potential", "error", "reliable")
    if len(paths) > 1 and recipe.joins(paths):
        run_together(context, paths, recipe, table=_table, keys=keys)
    run(context, paths, recipe, table=_table, summary=_summary, keys=keys)


def _table(result: Any) -> dict[str, list[str]]:
    rows = result.facts()
    return {"quantity": list(rows), "value": list(rows.values())}


def _summary(result: Any) -> dict[str, Any]:
    facts = result.facts()
    names = "state", "typical error", "stiffness" if "stiffness" in facts else "trap frequency"
    return {name: facts.get(name, "") for name in names}
