"""The verb `train`, and the paper's studies. Only these load JAX."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from hamfit.core.errors import HamfitError
from hamfit.core.files import claimed, is_taken
from hamfit.core.interrupts import tidied_by
from hamfit.core.progress import Progress, forecast, silent
from hamfit.networks import files
from hamfit.networks.network import Card, Network
from hamfit.papers.windows.result import PaperStudies
from hamfit.runtime.fingerprints import fingerprint_of

# Steps, width and depth.
SIZES = {"small": (3000, 64, 4), "large": (16000, 96, 7)}
PRESETS = (*SIZES, "paper")
MIN_CHAINS = 50

# Measured: a step, for each block and squared width; an epoch of the paper, for each chain.
_STEP_SECONDS, _EPOCH_SECONDS = 9e-7, 2e-4
_JAX_BYTES = 1.1e9


def train(
    dataset: str | Path,
    out: str | Path,
    *,
    preset: str = "small",
    members: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
) -> Card:
    """Train an ensemble on a set from `generate`, write it to `out`, and return its card.

    "small" and "large" are residual networks, with one member unless told otherwise. "paper" is
    the recipe of Lupi et al. with its ten members, and its `steps` are the most epochs. A file
    from the same set and settings is left as it is.

        hamfit.train("lab.nc", "lab.safetensors").scores["mean_error_mev"]
    """
    from hamfit.networks.datasets import store

    dataset, out = Path(dataset), Path(out)
    if preset not in PRESETS:
        raise HamfitError(f"The preset is {preset!r}; choose one of {', '.join(PRESETS)}.")
    _check_counts(members=members, steps=steps)
    if seed < 0:
        raise HamfitError(f"seed is {seed}; it must be 0 or more.")
    with claimed(out, [dataset]):
        _check_size(store.stored_recipe(dataset).count)
        fingerprint = fingerprint_of(dataset, preset, members, steps, seed)
        if is_taken(out) and not force:
            with suppress(HamfitError):
                if (card := files.load(out).card).training.get("fingerprint") == fingerprint:
                    return card
            raise HamfitError(f"{out} exists. Pass `force` to replace it, or name another file.")
        # JAX has the cores. NumPy's small products would only spin against it.
        with threadpool_limits(1, "blas"):
            network = _trained(dataset, preset, members, steps, seed, progress)
        training = {"preset": preset, **network.card.training, "fingerprint": fingerprint}
        card = replace(network.card, training=training)
        files.save(replace(network, card=card), out)
    return card


def _trained(
    dataset: Path,
    preset: str,
    members: int | None,
    steps: int | None,
    seed: int,
    progress: Progress,
) -> Network:
    from hamfit.networks.datasets import store
    from hamfit.networks.datasets.chains import LEVELS
    from hamfit.networks.training.descent import Schedule
    from hamfit.networks.training.residual import train_residual
    from hamfit.papers.windows.training import EPOCHS, MEMBERS, train_windows

    recipe = store.stored_recipe(dataset)
    stored = recipe.total(store.bytes_a_chain)
    if preset == "paper":
        members, epochs = members or MEMBERS, steps or EPOCHS
        # Each site's map is held in three windows, and copied as they are normalised.
        _forecast(progress, members * epochs * recipe.count * _EPOCH_SECONDS, 6 * stored)
        chains = store.read(dataset)
        return train_windows(
            chains, members=members, epochs=epochs, seed=seed, progress=progress
        ).network
    members, schedule = members or 1, Schedule(steps or SIZES[preset][0], *SIZES[preset][1:])
    seconds = members * schedule.steps * schedule.depth * schedule.width**2 * _STEP_SECONDS
    # Only the levels are read, and they are copied once as the set is split.
    _forecast(progress, seconds, 2 * stored * LEVELS / (LEVELS + recipe.instrument.points))
    chains = store.read(dataset)
    return train_residual(chains, schedule, members=members, seed=seed, progress=progress)


def _forecast(progress: Progress, seconds: float, data_bytes: float) -> None:
    memory, remedy = _JAX_BYTES + data_bytes, "Train on fewer chains."
    forecast(progress, "Training", seconds=seconds, memory=memory, remedy=remedy)


def paper_studies(
    *,
    members: int = 10,
    side_members: int = 3,
    epochs: int = 100,
    count: int = 3000,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> PaperStudies:
    """Simulate the paper's two sets, train its networks, and repeat its studies.

    `members` networks make each main model, and `side_members` each other cutoff and layout.
    The ideal set has half of `count` chains.
    """
    from hamfit.api.datasets import generate
    from hamfit.networks.datasets import store
    from hamfit.papers.windows.studies import run_studies

    sizes = {"members": members, "side_members": side_members, "epochs": epochs}
    _check_counts(**sizes)
    _check_size(count // 2)
    networks = 2 * members + 5 * side_members
    _forecast(progress, networks * epochs * count * _EPOCH_SECONDS, 1e5 * count)
    sets, folder = [], TemporaryDirectory()
    with tidied_by(folder.cleanup):
        for name, chains in (("paper-ideal", count // 2), ("paper", count)):
            path = Path(folder.name, name)
            generate(name, path, count=chains, seed=seed, jobs=jobs, progress=progress)
            sets.append(store.read(path))
    with threadpool_limits(1, "blas"):
        studies = run_studies(sets[0], sets[1], **sizes, seed=seed, progress=progress)
    ideal, distorted = studies["scores"]["fidelity"]
    averaged = " and ".join(f"{x:.3f}" for x in studies["scores"]["ensemble_fidelity"])
    return PaperStudies(
        status="ok",
        message=f"Fidelity is {ideal:.3f} on ideal maps and {distorted:.3f} on distorted ones for "
        f"one network on windows, and {averaged} after averaging.",
        source="simulated chains",
        settings=sizes | {"count": count, "seed": seed},
        studies=studies,
    )


def _check_counts(**counts: int | None) -> None:
    for name, value in counts.items():
        if value is not None and value < 1:
            raise HamfitError(f"{name} is {value}; it must be 1 or more.")


def _check_size(n_chains: int) -> None:
    if n_chains < MIN_CHAINS:
        raise HamfitError(
            f"A set of {n_chains} chains leaves too few to train and test on. It needs "
            f"{MIN_CHAINS}, and a useful network needs thousands."
        )
