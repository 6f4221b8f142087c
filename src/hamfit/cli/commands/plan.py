from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context

from hamfit.cli.options import declared


@declared
def plan(
    context: Context,
    result: Annotated[
        Path | None, Argument(metavar="RESULT", help="The folder or result.json of a spin fit.")
    ] = None,
    **options: Any,
) -> None:
    """Rank what to measure next, by the errors to be expected.

    hamfit plan chain-hamfit --max-field 9 --field-axes z

    hamfit plan --model atom.toml --temperature 1 --noise 0.005
    """
    from hamfit.api.recipes.planning import PlanRecipe
    from hamfit.cli.runner import run_together

    paths = [Path(x) for x in (result, options.get("model")) if x]
    if len(paths) != 1:
        raise BadParameter("name a result, or else pass --model.", param_hint="RESULT")
    run_together(
        context, paths, PlanRecipe(options), table=lambda x: x.overview(), keys=("proposals",)
    )
