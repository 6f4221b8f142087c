from pathlib import Path
from typing import Annotated

from typer import Context, Option

from hamfit.cli import options


def studies(
    context: Context,
    out: Annotated[Path, Option(metavar="DIR", help="The result folder.")] = Path("studies-hamfit"),
    members: Annotated[
        int, Option(min=1, max=100, metavar="N", help="Networks in each of the two main models.")
    ] = 10,
    side_members: Annotated[
        int, Option(min=1, max=100, metavar="N", help="Networks for each other cutoff and layout.")
    ] = 3,
    epochs: Annotated[int, Option(min=1, metavar="N", help="The most for one network.")] = 100,
    count: Annotated[
        int, Option(min=100, metavar="N", help="Distorted chains; the ideal set has half as many.")
    ] = 3000,
    seed: Annotated[int, Option(min=0, metavar="N", help="Of the chains and the weights.")] = 0,
    jobs: options.Jobs = None,
    force: options.Force = False,
) -> None:
    """Redraw the network studies of the spin paper, by Lupi et al.

    Learning curves, predicted against true, noise, bias cutoff, and dense against convolutional
    networks. It trains 35 networks, each for about a minute of one core.
    """
    from hamfit.api.training import paper_studies
    from hamfit.cli.runner import run_study

    sizes = {"members": members, "side_members": side_members, "epochs": epochs, "count": count}
    run_study(
        context,
        lambda progress: paper_studies(**sizes, seed=seed, jobs=jobs, progress=progress),
        lambda result: result.message,
    )
