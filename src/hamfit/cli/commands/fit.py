from pathlib import Path
from typing import Annotated, Any, Literal

from typer import BadParameter, Context, Option

from hamfit.cli import options


def fit(
    context: Context,
    paths: Annotated[list[Path] | None, options.MEASUREMENTS] = None,
    example: Annotated[bool, Option("--example", help="Fit the simulated example.")] = False,
    bonds: Annotated[
        Literal["free", "uniform", "alternating"],
        Option(help="A coupling for each bond, one for all, or two in turn."),
    ] = "free",
    max_bias: Annotated[
        float | None, Option(metavar="MV", help="Fit up to this |bias|. By default, all of it.")
    ] = None,
    temperature: Annotated[
        float | None,
        Option(metavar="K", help="By default the file's; with none, the width is fitted."),
    ] = None,
    modulation: Annotated[
        float | None,
        Option(metavar="MV", help="The lock-in's peak amplitude, which is 1.414 times the RMS."),
    ] = None,
    skip_site: Annotated[
        list[int] | None,
        Option(metavar="N", help="Keep this site in the chain but ignore its data. Repeatable."),
    ] = None,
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

    Exit status: 0 if all results are ok, 2 if any is an error, otherwise 3 if any is unreliable.
    """
    from hamfit.api.recipes import SpinRecipe
    from hamfit.cli.runner import run

    if example:
        paths = [*(paths or ()), SpinRecipe.example()]
    if not paths:
        raise BadParameter("name a file or a folder, or pass --example.", param_hint="PATH")
    recipe = SpinRecipe(
        bias_unit=bias_unit,
        channel=channel,
        reference=reference,
        sites=sites,
        positions=positions,
        order=order,
        bonds=bonds,
        max_bias=max_bias,
        temperature=temperature,
        modulation=modulation,
        skip_site=skip_site or (),
        method=method,
        network=network,
        solver=solver,
    )
    run(
        context,
        paths,
        read=recipe.read,
        solve=recipe.solve,
        table=_table,
        summary=_summary,
        out=out,
        force=force,
        as_json=as_json,
        jobs=jobs,
        scheduler=scheduler,
    )


def _table(result: Any) -> dict[str, list[str]]:
    from hamfit.core.parameters import Estimate

    couplings = zip(
        result.model.bonds, result.couplings.value, result.couplings.error, strict=False
    )
    rows = {f"J {a}-{b}": Estimate(value, error, "meV") for (a, b), value, error in couplings}
    rows |= {name: estimate for name, estimate in result.parameters.items() if name != "J"}
    return {"parameter": list(rows), "value": [str(estimate) for estimate in rows.values()]}


def _summary(result: Any) -> dict[str, Any]:
    import numpy as np

    row: dict[str, Any] = {"sites": result.data.n_sites}
    if (values := result.couplings.value).size:
        row["J (meV)"] = f"{values.min():#.3g} to {values.max():#.3g}"
        row["median error"] = f"{np.median(result.couplings.error):#.2g}"
    return row | {
        "gap (meV)": f"{result['gap'].value:#.4g}",
        "gap error": f"{result['gap'].error:#.2g}",
        "map error": f"{result.map_error:.1%}" if np.isfinite(result.map_error) else "",
        "bonds": {True: "unequal", False: "uniform", None: ""}[result.unequal_bonds],
    }
