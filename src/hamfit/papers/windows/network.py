"""The sliding three-site networks of Lupi et al., for NumPy and for JAX alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.networks.features import Maps
from hamfit.networks.network import Card, Guess, Network
from hamfit.networks.residual import Weights

LAYOUTS = ("dense", "conv1d", "conv2d")
_KERNEL, _STRIDE, _CHANNELS = 8, 4, 32
_EPSILON = 1e-3


def shapes(layout: str, points: int) -> dict[str, tuple[int, int]]:
    """Each layer's inputs and outputs. The paper gives only the dense network's."""
    if layout == "dense":
        sizes = {"first": (3 * points, 512), "second": (512, 256), "third": (256, 128)}
        return sizes | {"last": (128, 2)}
    for _ in range(2):
        points = (points - _KERNEL) // _STRIDE + 1
    # In 1D the sites are channels. In 2D the first kernel is one site high, and the second two.
    first, second, rows = (3, 1, 1) if layout == "conv1d" else (1, 2, 2)
    return {
        "first": (first * _KERNEL, _CHANNELS),
        "second": (second * _KERNEL * _CHANNELS, _CHANNELS),
        "third": (rows * points * _CHANNELS, 128),
        "last": (128, 2),
    }


def forward(
    xp: Any,
    layout: str,
    weights: Weights,
    windows: Array,
    standardise: Callable[[str, Any], Any] | None = None,
    drop: Callable[[str, Any], Any] | None = None,
) -> Any:
    """From window × 3 × bias to two scaled couplings. Training supplies the last two arguments."""

    def linear(name: str, x: Any) -> Any:
        flat = x.reshape(-1, x.shape[-1]) @ weights[name] + weights[f"{name}_bias"]
        return flat.reshape(*x.shape[:-1], -1)

    def patches(x: Any, height: int) -> Any:
        """Window × site × bias × channel, with a kernel's worth of neighbours as the channels."""
        count = x.shape[2] // _STRIDE
        x = x[:, :, : count * _STRIDE].reshape(*x.shape[:2], count, -1)
        x = xp.concatenate([x[:, :, :-1], x[:, :, 1:]], axis=-1)
        rows = x.shape[1] - height + 1
        return xp.concatenate([x[:, top : top + rows] for top in range(height)], axis=-1)

    x = windows.reshape(len(windows), -1) if layout == "dense" else windows[..., None]
    for name, height in zip(
        ("first", "second"), (3, 1) if layout == "conv1d" else (1, 2), strict=True
    ):
        x = xp.maximum(linear(name, x if layout == "dense" else patches(x, height)), 0)
        if standardise:
            x = standardise(name, x)
        else:
            x = standardised(x, weights[f"{name}_mean"], weights[f"{name}_variance"])
        x = x * weights[f"{name}_gain"] + weights[f"{name}_shift"]
        x = drop(name, x) if drop else x
    return linear("last", xp.maximum(linear("third", x.reshape(len(x), -1)), 0))


def standardised(x: Any, mean: Any, variance: Any) -> Any:
    return (x - mean) * (variance + _EPSILON) ** -0.5


def normalised(bias: Array, didv: Array) -> Array:
    """Less the mean over 0-3 mV, over the mean magnitude in the window's last fifth."""
    didv = didv - didv[..., bias <= 0.06 * min(bias[-1], 50)].mean(axis=-1, keepdims=True)
    height = np.abs(didv[..., bias >= 0.8 * bias[-1]]).mean(axis=-1, keepdims=True)
    return didv / np.where(height > 0, height, 1)


def windows_of(didv: Array) -> Array:
    """From chain × site × bias to window × 3 × bias."""
    windows = sliding_window_view(didv, 3, axis=1).swapaxes(2, 3)
    return windows.reshape(-1, *windows.shape[2:]).astype(np.float32)


def pairs_of(couplings: Array) -> Array:
    return sliding_window_view(couplings, 2, axis=1).reshape(-1, 2)


def overlap_averaged(pairs: Array) -> Array:
    """From ... × window × 2 to ... × bond. Only the end bonds lie in a single window."""
    inner = (pairs[..., :-1, 1] + pairs[..., 1:, 0]) / 2
    return np.concatenate([pairs[..., :1, 0], inner, pairs[..., -1:, 1]], axis=-1)


@dataclass(frozen=True, eq=False)
class WindowNetwork(Network):
    kind: ClassVar[str] = "windows"
    layout: str
    members: tuple[Weights, ...]
    usual: Weights
    """The mean spectrum, a whitening matrix, and the least and greatest usual distance."""

    def pairs(self, inputs: Array) -> Array:
        """Member × chain × window × 2 in meV, from maps that are ready for the network."""
        low, high = np.array(self.card.couplings)
        windows = windows_of(inputs)
        scaled = np.stack([forward(np, self.layout, w, windows) for w in self.members])
        return low + (high - low) * scaled.reshape(len(scaled), len(inputs), -1, 2).astype(float)

    def guess(self, maps: Maps) -> Guess:
        if maps.didv.shape[1] < 3 or not np.diff(maps.spans).all():
            raise HamfitError(
                "The paper's network needs three sites or more, all of them measured. "
                "Leave out `network` to use the one that ships with hamfit."
            )
        bias = np.linspace(0, self.card.max_bias, len(self.usual["mean"]))
        rows = maps.didv.reshape(-1, len(maps.bias))
        didv = np.reshape([np.interp(bias, maps.bias, x) for x in rows], (*maps.didv.shape[:2], -1))
        inputs = normalised(bias, didv)
        return self.from_inputs(inputs * np.sign(inputs.sum(axis=(1, 2), keepdims=True)))

    def from_inputs(self, inputs: Array) -> Guess:
        couplings = overlap_averaged(self.pairs(inputs))
        # Members share their biases, so their spread alone is far too small an error.
        errors = np.hypot(couplings.std(axis=0), self.card.scores.get("rms_error_mev", 0))
        least, most = self.usual["limits"]
        distance = self.distance(inputs)
        strangeness = np.log(np.maximum(distance / most, least / np.maximum(distance, 1e-30)))
        return Guess(couplings.mean(axis=0), self.card.error_scale * errors, strangeness)

    def distance(self, inputs: Array) -> Array:
        """Mahalanobis's, of each site's spectrum from the training set."""
        return np.linalg.norm((inputs - self.usual["mean"]) @ self.usual["whitening"], axis=-1)

    def parts(self) -> tuple[dict[str, Any], dict[str, Weights]]:
        members = {f"member{n}": weights for n, weights in enumerate(self.members)}
        return {"layout": self.layout}, members | {"usual": self.usual}

    @classmethod
    def from_parts(
        cls, card: Card, settings: dict[str, Any], weights: dict[str, Weights]
    ) -> "WindowNetwork":
        members = tuple(w for name, w in weights.items() if name != "usual")
        return cls(card, settings["layout"], members, weights["usual"])
