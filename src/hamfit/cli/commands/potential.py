from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Context, Option

from hamfit.cli import options

PATHS = Argument(
    metavar="PATH", help="A table, or an npy, npz, TIFF or Gaussian cube file.", readable=False
)


def _option(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text)


def potential(
    context: Context,
    paths: Annotated[list[Path] | None, PATHS] = None,
    example: Annotated[bool, Option("--example", help="Fit the simulated example.")] = False,
    regime: Annotated[
        Literal["single", "thermal", "condensate"] | None,
        Option(help="What fills the trap. Needed with lab units; otherwise one particle."),
    ] = None,
    state: Annotated[
        int | None, Option(min=0, metavar="N", help="0 is the lowest. By default it is found.")
    ] = None,
    mass: Annotated[
        str | None, _option("MASS", "Rb87, electron, 0.067me, 23u, or a bare number.")
    ] = None,
    length_unit: Annotated[
        str | None, _option("UNIT", "um, nm, bohr...; a heading like x_um also sets it.")
    ] = None,
    energy_unit: Annotated[
        str | None, _option("UNIT", "nK, Hz, meV, hartree... for the result.")
    ] = None,
    time_unit: Annotated[str | None, _option("UNIT", "ms, us, ps... of frames.")] = None,
    pixel_size: Annotated[
        str | None, _option("LENGTH", "Of an image, at the cloud: 2.5um.")
    ] = None,
    blur: Annotated[
        str | None,
        _option("LENGTH", "Standard deviation of a Gaussian blur, or one per axis."),
    ] = None,
    background: Annotated[
        float | None, _option("VALUE", "The level with no cloud. By default, fitted.")
    ] = None,
    column: Annotated[
        str | None, _option("NAME", "The column or array that holds the values.")
    ] = None,
    temperature: Annotated[
        str | None, _option("ENERGY", "Of a thermal cloud: 100nK, or kT with no units.")
    ] = None,
    atoms: Annotated[float | None, _option("N", "Condensed atoms within the picture.")] = None,
    scattering_length: Annotated[str | None, _option("LENGTH", "Such as 100a0.")] = None,
    transverse_frequency: Annotated[
        str | None, _option("ENERGY", "Along the directions integrated over: 200Hz.")
    ] = None,
    coupling: Annotated[
        float | None, _option("G", "g in the data's dimension, in place of the two above.")
    ] = None,
    thomas_fermi: Annotated[
        bool, Option("--thomas-fermi", help="Drop the kinetic energy.")
    ] = False,
    electrons: Annotated[
        int | None, _option("N", "Invert for this many electrons, in atomic units.")
    ] = None,
    nuclear_charge: Annotated[float | None, _option("Z", "Of a nucleus at the origin.")] = None,
    external: Annotated[
        Path | None, _option("FILE", "An external potential: position and value.")
    ] = None,
    interaction: Annotated[
        str | None,
        _option("NAME", "coulomb in a sphere; exponential or soft-coulomb; none."),
    ] = None,
    ionisation_energy: Annotated[
        float | None, _option("HARTREE", "Fixes the potential's constant.")
    ] = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find the potential behind a density, wave function or Wigner function.

    Columns say what a file is: x,density; x,counts; x alone for single detections; r,density;
    x,y,density; x,psi; t,x,density for a film; t,x,p,wigner. With no units, hbar = m = 1.

    Exit status: 0 if all results are ok, 2 if any is an error, otherwise 3 if any is unreliable.
    """
    from hamfit.api.recipes.densities import DensityRecipe
    from hamfit.cli.runner import run

    if example:
        paths = [*(paths or ()), DensityRecipe.example]
    if not paths:
        raise BadParameter("name a file, or pass --example.", param_hint="PATH")
    recipe = DensityRecipe.from_options(context.params)
    run(
        context,
        paths,
        read=recipe.read,
        solve=recipe.solve,
        table=_table,
        summary=_summary,
        keys=("x", "potential", "error", "reliable"),
    )


def _table(result: Any) -> dict[str, list[str]]:
    rows = result.facts()
    return {"quantity": list(rows), "value": list(rows.values())}


def _summary(result: Any) -> dict[str, Any]:
    facts = result.facts()
    return {name: facts.get(name, "") for name in ("state", "typical error", "trap frequency")}
