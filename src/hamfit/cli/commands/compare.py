from pathlib import Path
from typing import Annotated, Any

from typer import Context

from hamfit.cli.options import MEASUREMENTS, declared


@declared
def compare(context: Context, paths: Annotated[list[Path], MEASUREMENTS], **options: Any) -> None:
    """Say which pattern of couplings the spectra support.

    Uniform, alternating and bond-by-bond models are fitted, with and without a second neighbour.
    --model gives the spins, bonds and further terms that they all share.
    """
    from hamfit.api.recipes.spins import CompareRecipe
    from hamfit.cli.runner import run

    run(
        context,
        paths,
        CompareRecipe(options),
        table=lambda result: result.overview(),
        summary=_summary,
        keys=("best", "probabilities", "fits"),
        suffix="hamfit-compare",
    )


def _summary(result: Any) -> dict[str, Any]:
    overview = result.overview()
    best = result.best if result.status == "ok" else ""
    return {"best": best} | dict(zip(overview["model"], overview["probability"], strict=True))
