"""The verb `generate`: training sets for networks."""

import shutil
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from hamfit.core.errors import HamfitError
from hamfit.core.files import claimed, is_taken
from hamfit.core.progress import Progress, forecast, silent, size_in_words, time_in_words
from hamfit.networks.datasets import store
from hamfit.networks.datasets.chains import check_solvable, core_seconds, pieces
from hamfit.networks.datasets.recipe import TrainingRecipe, presets
from hamfit.runtime.parallel import as_finished
from hamfit.runtime.pool import WorkerLostError, core_count

MAX_DAYS = 30
"""The longest that a set may take on one machine."""
_WORKER_BYTES = 170e6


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

        hamfit.generate("lab", "lab.nc", count=5000)
    """
    file = None if isinstance(recipe, TrainingRecipe) else _recipe_file(recipe)
    recipe, out = load_recipe(recipe, count=count, seed=seed), Path(out)
    with claimed(out, [file]):
        if is_taken(out) and not force:
            if _holds(out, recipe):
                return out
            raise HamfitError(
                f"{out} exists, and is not this recipe's set. Pass `force` to replace it, or name "
                "another file."
            )
        check_solvable(recipe)
        unfinished, jobs = store.Unfinished(out, recipe), jobs or core_count()
        _check_room(unfinished, recipe)
        if scheduler is None:
            _forecast(recipe, jobs, progress)
        unfinished.open(force=force)
        _fill(unfinished, recipe, jobs, scheduler, progress)
        unfinished.finish(progress)
    return out


def load_recipe(
    recipe: str | Path | TrainingRecipe, *, count: int | None = None, seed: int | None = None
) -> TrainingRecipe:
    if not isinstance(recipe, TrainingRecipe):
        recipe = TrainingRecipe.read(_recipe_file(recipe))
    if count is not None:
        families, total, before = [], recipe.count, 0
        for family in recipe.chains:
            share = (before + family.count) * count // total - before * count // total
            families += [replace(family, count=share)] if share else []
            before += family.count
        recipe = replace(recipe, chains=tuple(families))
    return recipe if seed is None else replace(recipe, seed=seed)


def _recipe_file(name: str | Path) -> Path:
    path = Path(name) if Path(name).is_file() else presets().get(str(name))
    if path is None:
        raise HamfitError(f"{name} is neither a file nor a preset ({', '.join(presets())}).")
    return path


def _check_room(unfinished: store.Unfinished, recipe: TrainingRecipe) -> None:
    """The last step holds the pieces and the whole set at once."""
    needed = 2 * recipe.total(store.bytes_a_chain)
    used = sum(path.stat().st_size for path in unfinished.folder.glob("*.piece"))
    free = shutil.disk_usage(unfinished.folder.parent).free
    if needed > used + free:
        raise HamfitError(
            f"These {recipe.count:,} chains need {size_in_words(needed - used)} of disk, and "
            f"{size_in_words(free)} is free. Lower `count`, or name another disk with `out`."
        )


def _forecast(recipe: TrainingRecipe, jobs: int, progress: Progress) -> None:
    seconds = recipe.total(core_seconds) / min(jobs, core_count())
    if seconds > MAX_DAYS * 86400:
        raise HamfitError(
            f"These {recipe.count:,} chains would take about {time_in_words(seconds)} on this "
            "machine. Lower `count`. Or use a cluster with `scheduler`."
        )
    memory = jobs * _WORKER_BYTES
    forecast(progress, "The whole set", seconds=seconds, memory=memory, remedy="Lower `jobs`.")


def _holds(path: Path, recipe: TrainingRecipe) -> bool:
    try:
        return store.stored_recipe(path) == recipe
    except HamfitError:
        return False


def _fill(
    unfinished: store.Unfinished,
    recipe: TrainingRecipe,
    jobs: int,
    scheduler: str | None,
    progress: Progress,
) -> None:
    missing = [piece for piece in pieces(recipe) if not unfinished.found(piece)]
    done = recipe.count - sum(piece.stop - piece.start for piece in missing)
    progress(f"{done:,} of {recipe.count:,} chains", done / recipe.count)
    jobs = min(jobs, max(len(missing), 1))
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
