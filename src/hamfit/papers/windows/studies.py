"""The studies of Lupi et al., each as a table."""

from typing import Any

import numpy as np

from hamfit.core.progress import Progress
from hamfit.core.results import Table
from hamfit.networks.supply import Supply
from hamfit.networks.training import scores
from hamfit.papers.windows import network as windows
from hamfit.papers.windows.training import Examples, Trained, train_windows

CUTOFFS = (30.0, 50.0, 70.0, 100.0)
NOISE_LEVELS = np.linspace(0, 0.2, 9)
# A spectrum's typical height after normalisation. The ideal maps' 0.25 has become 1.
AMPLITUDES = {"ideal": 1.0, "distorted": 1.2}

Row = dict[str, Any]


def run_studies(
    ideal: Supply,
    distorted: Supply,
    *,
    members: int,
    side_members: int,
    epochs: int,
    seed: int,
    progress: Progress,
) -> dict[str, Table]:
    """The two main models have `members` networks, and the other cutoffs and layouts fewer."""
    n_sides = len(CUTOFFS) + len(windows.LAYOUTS) - 2
    total, done = 2 * members + n_sides * side_members, 0

    def trained(name: str, chains: Supply, count: int, layout: str = "dense") -> Trained:
        nonlocal done
        before, done = done, done + count

        def report(stage: str, fraction: float) -> None:
            progress(f"{name}. {stage}", (before + count * fraction) / total)

        return train_windows(
            chains, layout=layout, members=count, epochs=epochs, seed=seed, progress=report
        )

    def cut_at(cutoff: float) -> Trained:
        return trained(
            f"Up to {cutoff:g} mV", distorted.measured_with("paper", cutoff), side_members
        )

    main = trained("Distorted", distorted, members)
    models = {"ideal": trained("Ideal", ideal, members), "distorted": main}
    cutoffs = [main if x == distorted.card.max_bias else cut_at(x) for x in CUTOFFS]
    layouts = [main, *(trained(x, distorted, side_members, x) for x in windows.LAYOUTS[1:])]
    studies = {
        "scores": [{"model": name} | _scores(x) for name, x in models.items()],
        "learning_curves": [row for item in models.items() for row in _learning(*item)],
        "predictions": [row for item in models.items() for row in _predictions(*item)],
        "noise": [row for item in models.items() for row in _under_noise(*item, seed)],
        "cutoffs": [_at_cutoff(x, seed) for x in cutoffs],
        "layouts": [{"layout": x.network.layout} | _scores(x) for x in layouts],
    }
    return {name: {k: [row[k] for row in rows] for k in rows[0]} for name, rows in studies.items()}


def _fidelities(model: Trained, inputs: np.ndarray) -> Row:
    each = Examples(inputs, model.test.couplings).fidelities(model.network)
    return {"fidelity": float(np.mean(each)), "fidelity_spread": float(np.std(each))}


def _one_network_error(model: Trained, inputs: np.ndarray) -> float:
    """The members' mean, so that ensembles of different sizes compare fairly."""
    each = windows.overlap_averaged(model.network.pairs(inputs))
    return scores.mean_error(each, model.test.couplings)


def _scores(model: Trained) -> Row:
    found = model.network.card.scores
    return {
        "members": len(model.losses),
        **_fidelities(model, model.test.inputs),
        "one_network_error_meV": _one_network_error(model, model.test.inputs),
        "ensemble_fidelity": found["fidelity"],
        "ensemble_error_meV": found["mean_error_mev"],
    }


def _learning(name: str, model: Trained) -> list[Row]:
    return [
        {"model": name, "member": member, "epoch": epoch, "training": loss, "validation": held}
        for member, losses in enumerate(model.losses, 1)
        for epoch, (loss, held) in enumerate(losses.tolist(), 1)
    ]


def _predictions(name: str, model: Trained) -> list[Row]:
    predicted = model.network.from_inputs(model.test.inputs).couplings
    pairs = zip(model.test.couplings.ravel().tolist(), predicted.ravel().tolist(), strict=True)
    return [{"model": name, "true_meV": true, "predicted_meV": found} for true, found in pairs]


def _under_noise(name: str, model: Trained, seed: int) -> list[Row]:
    noise = AMPLITUDES[name] * np.random.default_rng(seed).uniform(-1, 1, model.test.inputs.shape)
    return [
        {"model": name, "alpha": alpha} | _fidelities(model, model.test.inputs + alpha * noise)
        for alpha in NOISE_LEVELS.round(3).tolist()
    ]


def _at_cutoff(model: Trained, seed: int) -> Row:
    """The paper cuts the bias because real spectra stray from the model, so try such spectra."""
    cutoff, rng = model.network.card.max_bias, np.random.default_rng(seed)
    strayed = Examples.of(model.test_chains.measured_with("lab", cutoff), rng).inputs
    return {
        "cutoff_mV": cutoff,
        **_scores(model),
        "lab_fidelity": _fidelities(model, strayed)["fidelity"],
        "lab_error_meV": _one_network_error(model, strayed),
    }
