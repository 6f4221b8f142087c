"""Couplings from a trained network, at once. Neither JAX nor xarray is loaded."""

from pathlib import Path

from hamfit.core.spectra import Spectra
from hamfit.networks.answers import symmetrised_chain
from hamfit.networks.guesses import loaded, predict_symmetrised
from hamfit.networks.network import Card
from hamfit.networks.prediction import Prediction


def predict(data: Spectra, network: str | Path | None = None) -> Prediction:
    """J of every bond of an open chain, with errors, from the shipped network or that file.

    `unfamiliar` says why the answer should not be believed, and is empty if it can be.
    """
    return predict_symmetrised(symmetrised_chain(data), network)


def network_card(network: str | Path | None = None) -> Card:
    """What the network was trained on, and its scores."""
    return loaded(network).card
