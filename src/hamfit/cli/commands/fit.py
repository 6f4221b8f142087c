from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Context, Option

from hamfit.cli.options import MEASUREMENTS, declared, renderer_of
from hamfit.cli.terminal import parameter_table


@declared
def fit(
    context: Context,
    paths: Annotated[list[Path] | None, MEASUREMENTS] = None,
    example: Annotated[bool, Option("--example", help="Fit the simulated example.")] = False,
    **options: Any,
) -> None:
    """Fit a spin Hamiltonian to dI/dV spectra.

    H = sum of J_n S_n.S_n+1, in meV, with J > 0 antiferromagnetic. Sites count from 1.
    --model describes any other spins, bonds and terms.

    Exit status: 0 if all results are ok, 2 if any is an error, otherwise 3 if any is unreliable.
    """
    if len(paths or ()) + example == 1 and not options["as_json"]:
        renderer_of(context)  # Now, since it takes as long to start as a short chain takes to fit.
    from hamfit.api.recipes.spins import SpinRecipe
    from hamfit.cli.runner import run

    if example:
        paths = [*(paths or ()), SpinRecipe.example]
    if not paths:
        raise BadParameter("name a file or a folder, or pass --example.", param_hint="PATH")
    run(
        context,
        paths,
        SpinRecipe(options),
        table=parameter_table,
        summary=_summary,
        pooled=_pooled,
        keys=("couplings_mev", "errors_mev", "gap_mev", "bias_mv", "data", "model"),
    )


def _pooled(results: list[Any]) -> str:
    import hamfit

    try:
        return f"Of the fits that are ok, {hamfit.pool(results)}"
    except hamfit.HamfitError:  # Fewer than two have a J.
        return ""


def _summary(result: Any) -> dict[str, Any]:
    import numpy as np

    row: dict[str, Any] = {"sites": result.model.n_sites}
    if (values := result.couplings.value).size:
        row["J (meV)"] = f"{np.fmin.reduce(values):#.3g} to {np.fmax.reduce(values):#.3g}"
        row["median error"] = f"{np.median(result.couplings.error):#.2g}"
    others = (name for name in result.parameters if name not in ("J", "gap"))
    row |= {name: str(estimate) for name in others if (estimate := result.rows().get(name))}
    if "gap" not in result.parameters:  # A folder of several fields.
        return row
    return row | {
        "gap (meV)": f"{result['gap'].value:#.4g}",
        "gap error": f"{result['gap'].error:#.2g}",
        "map error": f"{result.map_error:.1%}" if np.isfinite(result.map_error) else "",
        "bonds": {True: "unequal", False: "unresolved", None: ""}[result.unequal_bonds],
    }
