"""A measurement or a result reduced to what a screen can show, as JSON values."""

from typing import Any

import numpy as np

from hamfit.api.inspection import inspect
from hamfit.core.arrays import Array, to_json
from hamfit.core.results import Result
from hamfit.core.spectra import Spectra
from hamfit.report.content import describe
from hamfit.report.curves import MAX_POINTS, Curves

MAX_SITES = 100
MAX_PIXELS = 128
DECIMALS = 3


def preview(data: Any) -> dict[str, Any]:
    """Notes, warnings, and either `curves` along `x` or an `image`, scaled to 0..1."""
    if not isinstance(data, Spectra | list):
        return _field(data) | {"warnings": list(data.warnings)}
    found = inspect(data)
    return _spectra(found.data) | {
        "notes": [found.message],
        "warnings": list(found.warnings),
        "field": None if isinstance(data, list) else np.asarray(data.field).tolist(),
    }


def headline(result: Result) -> dict[str, str]:
    """The few figures that head a result's report."""
    return dict(describe(result).headline)


def _spectra(data: Spectra) -> dict[str, Any]:
    curves = Curves.of(data)
    # A spike should not reach into the rows of other sites.
    values = to_json(curves.data.clip(-0.2, 1.2).round(DECIMALS))
    return {
        "x": to_json(curves.bias),
        "x_label": "Bias (mV)",
        "curves" if data.n_sites <= MAX_SITES else "image": values,
        "labels": list(data.site_labels[:MAX_SITES]),
        "temperature": data.temperature,
        "modulation": data.modulation,
    }


def _field(data: Any) -> dict[str, Any]:
    values = np.abs(data.values) ** 2 if np.iscomplexobj(data.values) else data.values
    points = " × ".join(map(str, values.shape))
    notes = [f"A {data.kind.replace('_', ' ')} on {points} points.", *data.notes]
    if values.ndim > 1:
        while values.ndim > 2:
            values = np.nansum(values, axis=-1)
        across, up = (-(-size // MAX_PIXELS) for size in values.shape)
        return {"notes": notes, "image": _scaled(values[::across, ::up].T)}
    every = -(-values.size // MAX_POINTS)
    label = "r" if getattr(data, "radial", False) else "x"
    return {
        "notes": notes,
        "x": to_json(data.x[::every]),
        "x_label": f"{label} ({data.length_unit})" if data.length_unit else label,
        "curves": [_scaled(values[::every])],
    }


def _scaled(values: Array) -> Any:
    known = np.append(values[np.isfinite(values)], 0)
    return to_json(((values - known.min()) / (np.ptp(known) or 1)).round(DECIMALS))
