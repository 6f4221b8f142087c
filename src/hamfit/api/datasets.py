"""The verb `generate`: training sets for networks."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.networks.datasets import store
from hamfit.networks.datasets.chains import check_solvable, pieces
from hamfit.networks.datasets.recipe import TrainingRecipe, presets
from hamfit.runtime.parallel import as_finished
from hamfit.runtime.pool import WorkerLostError, core_count


def generate(
    recipe: str | Path | TrainingRecipe,
    out: str | Path,
    *,
    count: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Path:
    """Simulate a recipe's chains, and write them to the netCDF file `out`.

    `recipe` is a TOML file or the name of a preset; `count` and `seed` override it. The set is the
    same for any number of `jobs`, and on the Dask cluster at `scheduler`. A run that was stopped
    carries on where it was, and one that has finished is left as it is.
    """
    recipe, out = load_recipe(recipe, count=count, seed=seed), Path(out)
    if out.is_dir():
        raise HamfitError(f"{out} is a folder. Name a file, such as {out / 'set.nc'}.")
    if out.exists() and not force:
        if _holds(out, recipe):
            return out
        raise HamfitError(
            f"{out} exists, and is not this recipe's set. Pass --force to replace it, or name "
            "another file."
        )
    check_solvable(recipe)
    unfinished = store.Unfinished(out, recipe)
    unfinished.open(force=force)
    _fill(unfinished, recipe, jobs, scheduler, progress)
    progress("Writing", 1.0)
    unfinished.finish()
    return out


def load_recipe(
    recipe: str | Path | TrainingRecipe, *, count: int | None = None, seed: int | None = None
) -> TrainingRecipe:
    if not isinstance(recipe, TrainingRecipe):
        path = Path(recipe) if Path(recipe).is_file() else presets().get(str(recipe))
        if path is None:
            raise HamfitError(f"{recipe} is neither a file nor a preset ({', '.join(presets())}).")
        recipe = TrainingRecipe.read(path)
    if count is not None:
        families, total, before = [], recipe.count, 0
        for family in recipe.chains:
            share = (before + family.count) * count // total - before * count // total
            families += [replace(family, count=share)] if share else []
            before += family.count
        recipe = replace(recipe, chains=tuple(families))
    return recipe if seed is None else replace(recipe, seed=seed)


def _holds(path: Path, recipe: TrainingRecipe) -> bool:
    try:
        return store.stored_recipe(path) == recipe
    except HamfitError:
        return False


def _fill(
    unfinished: store.Unfinished,
    recipe: TrainingRecipe,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress,
) -> None:
    missing = [piece for piece in pieces(recipe) if not unfinished.has(piece)]
    done = recipe.count - sum(piece.stop - piece.start for piece in missing)
    jobs = min(jobs or core_count(), max(len(missing), 1))
    answers = as_finished(partial(store.compute, recipe), missing, jobs=jobs, scheduler=scheduler)
    with closing(answers):
        for piece, arrays in answers:
            if isinstance(arrays, WorkerLostError):
                raise HamfitError(
                    f"Workers keep being killed, perhaps for lack of memory. The finished chains "
                    f"are in {unfinished.folder}: run this again with fewer `jobs`."
                )
            unfinished.keep(piece, arrays)
            done += piece.stop - piece.start
            progress(f"{done:,} of {recipe.count:,} chains", done / recipe.count)
