"""The verb `train`, and the paper's studies. Only these load JAX."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.networks import files
from hamfit.networks.network import Card, Network
from hamfit.papers.windows.result import PaperStudies

# Steps, width and depth.
SIZES = {"small": (3000, 64, 4), "large": (16000, 96, 7)}
PRESETS = (*SIZES, "paper")
MIN_CHAINS = 50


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
    the recipe of Lupi et al. with its ten members, and its `steps` are the most epochs.
    """
    from hamfit.networks.datasets import store

    dataset, out = Path(dataset), Path(out)
    if preset not in PRESETS:
        raise HamfitError(f"The preset is {preset!r}; choose one of {', '.join(PRESETS)}.")
    _check_counts(members=members, steps=steps)
    if seed < 0:
        raise HamfitError(f"seed is {seed}; it must be 0 or more.")
    _check_target(out, dataset, force)
    _check_size(store.stored_recipe(dataset).count)
    chains = store.read(dataset)
    network: Network
    # JAX has the cores. NumPy's small products would only spin against it.
    with threadpool_limits(1, "blas"):
        if preset == "paper":
            from hamfit.papers.windows.training import EPOCHS, MEMBERS, train_windows

            network = train_windows(
                chains,
                members=members or MEMBERS,
                epochs=steps or EPOCHS,
                seed=seed,
                progress=progress,
            ).network
        else:
            from hamfit.networks.training.descent import Schedule
            from hamfit.networks.training.residual import train_residual

            schedule = Schedule(steps or SIZES[preset][0], *SIZES[preset][1:])
            network = train_residual(
                chains, schedule, members=members or 1, seed=seed, progress=progress
            )
    card = replace(network.card, training={"preset": preset} | network.card.training)
    files.save(replace(network, card=card), out)
    return card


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
    sets = []
    with TemporaryDirectory() as folder:
        for name, chains in (("paper-ideal", count // 2), ("paper", count)):
            path = Path(folder, name)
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


def _check_target(out: Path, dataset: Path, force: bool) -> None:
    """Refuse now what would fail after the training."""
    if out.is_dir() or (out.exists() and dataset.exists() and out.samefile(dataset)):
        raise HamfitError(f"{out} cannot take the network. Name a new file with --out.")
    if out.exists() and not force:
        raise HamfitError(f"{out} exists. Pass --force to replace it, or name another file.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out.parent, os.W_OK):
        raise HamfitError(f"Cannot write in {out.parent}. Name another file with --out.")
