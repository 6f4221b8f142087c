"""A spin model as the page's controls hold it: the text of each key of a model file."""

import json
import re
import tomllib
from fractions import Fraction
from pathlib import Path
from typing import Any

from hamfit.api.models import read_model
from hamfit.formats.model_file import PERIODS
from hamfit.formats.text import read_lines
from hamfit.spins.model.chain import NEUTRAL, SPINS, UNITS

_LABELS = {
    "J": "Exchange",
    "J2": "Second neighbour",
    "J3": "Third neighbour",
    **dict.fromkeys(("DMx", "DMy", "DMz"), "Dzyaloshinskii-Moriya"),
    "D": "Axial anisotropy",
    "E": "Rhombic anisotropy",
    **dict.fromkeys(("B40", "B42", "B44"), "Stevens term"),
    "delta": "XXZ anisotropy",
    "beta": "Biquadratic exchange",
    **dict.fromkeys(("g", "gx", "gy", "gz"), "Landé factor"),
    **dict.fromkeys(("theta", "phi", "psi"), "Field angle"),
}
_PATTERNS = {"free": "Free, each its own", "shared": "Shared by all", "alternating": "Alternating"}


def model_controls() -> dict[str, Any]:
    """The spins, terms and patterns that a model file knows."""
    terms = [
        {"name": name, "label": _label(name), "unit": unit, "neutral": f"{NEUTRAL[name]:g}"}
        for name, unit in UNITS.items()
    ]
    spins = [[f"{spin:g}", str(Fraction(spin))] for spin in SPINS]
    return {"terms": terms, "spins": [*spins, ["free", "From the data"]], "patterns": _PATTERNS}


def _label(name: str) -> str:
    return f"{_LABELS[name]} {name}" if name in _LABELS else name.replace("_", " ").capitalize()


def model_file_text(controls: dict[str, str]) -> str:
    """What cannot be a value is written as a string, for the model's reader to explain."""
    lines = (f"{_key(key)} = {_toml(_value(text))}\n" for key, text in controls.items())
    return "".join(lines)


def controls_from(file: Path) -> dict[str, str]:
    """The inverse of `model_file_text`. A file that is no model is refused."""
    read_model(file)
    given = tomllib.loads("\n".join(read_lines(file)))
    return {key: control_text(value) for key, value in given.items()}


def control_text(value: Any) -> str:
    """A value as it would be typed."""
    if isinstance(value, str):
        alike = (x for x in _PATTERNS if PERIODS[x] == PERIODS.get(value.lower(), 0))
        return next(alike, value)
    if isinstance(value, list | tuple) and len(value) > 1:
        is_flat = not any(isinstance(entry, list | tuple | dict) for entry in value)
        if is_flat:
            return ", ".join(x if isinstance(x, str) else _toml(x) for x in value)
    return _toml(value)


def _value(text: str) -> Any:
    text = text.strip().replace("−", "-")
    try:
        (value,) = tomllib.loads(f"value = {text}").values()
        return value
    except (ValueError, RecursionError):
        if "," in text and text[0] not in "[{":
            return [_value(entry) for entry in text.strip(",").split(",")]
    try:
        return float(Fraction(text)) if "/" in text else float(text)
    except (ValueError, ArithmeticError):
        return text


def _key(key: str) -> str:
    return key if re.fullmatch(r"\w+", key, re.ASCII) else json.dumps(key)


def _toml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(k)} = {_toml(x)}' for k, x in value.items())} }}"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return json.dumps(value, default=str, ensure_ascii=False)
