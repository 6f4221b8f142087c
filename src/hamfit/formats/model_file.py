"""A spin model as a small TOML file, whose keys are the arguments of `Chain`."""

import tomllib
from collections.abc import Collection
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.formats.text import read_lines
from hamfit.spins.model.chain import ANGLES, DM, UNITS, Chain, OpenLength
from hamfit.spins.model.unknowns import Unknowns

KEYS = tuple(field.name for field in fields(Chain))
PERIODS = {"free": None, "shared": 1, "uniform": 1, "alternating": 2}
# How many sites in a row a key needs.
_SPANS = dict.fromkeys(("J", "delta", "beta", *DM), 2) | {"J2": 3, "J3": 4, "ring": 3}


def read_model_file(path: Path, n_sites: int | None) -> Chain:
    """`n_sites` serves where the file does not give the number of sites."""
    lines = read_lines(path)
    try:
        return _model(tomllib.loads("\n".join(lines)), n_sites)
    except tomllib.TOMLDecodeError as error:
        # Python gives the place of a syntax error only in its text.
        number = str(error).rpartition("(at line ")[2].partition(",")[0]
        line = lines[int(number) - 1] if number.isdigit() else "\n".join(lines).rstrip()
        raise HamfitError(
            f"{path.name} is not valid TOML at `{line.rpartition(chr(10))[2].strip()[:80]}`: "
            f'{error}. Each line is like J = 38, J = [36, 41] or J = "free".'
        ) from None
    except HamfitError as error:
        raise HamfitError(f"{path.name}: {error}") from None


def _model(given: dict[str, Any], n_sites: int | None) -> Chain:
    for key, value in given.items():
        if key not in KEYS and isinstance(value, dict) and not value.keys() <= {"start", "period"}:
            raise HamfitError(f"The keys stand at the top, in no table. Remove the line [{key}].")
    _check_keys(given, KEYS, "The key")
    for key, kind, wanted in (
        ("ring", bool, "true or false"),
        ("bonds", list, "[[1, 2], [2, 3]]"),
    ):
        if not isinstance(given.get(key, kind()), kind):
            raise HamfitError(f"{key} is {given[key]!r}; write it as {key} = {wanted}.")
    arguments = {key: _value(key, x) if key in UNITS else x for key, x in given.items()}
    if "spin" in given:
        spins = given["spin"]
        arguments["spin"] = list(map(_spin, spins)) if isinstance(spins, list) else _spin(spins)
    arguments.setdefault("n_sites", _implied_sites(given) or _fewest_sites(given))
    model = Chain(**arguments)
    model = model.sized(n_sites) if n_sites else model
    Unknowns(model)  # Checks the starts, while an error can still name the file.
    return model


def _check_keys(table: dict[str, Any], known: Collection[str], subject: str) -> None:
    for key in table:
        if key not in known:
            by_lower = {name.lower(): name for name in known}
            near = get_close_matches(key.lower(), by_lower, 1)
            raise HamfitError(
                f"{subject} {key!r} is not known. "
                + (f"Did you mean {by_lower[near[0]]}? " if near else "")
                + f"The keys are {', '.join(known)}."
            )


def _implied_sites(given: dict[str, Any]) -> int | None:
    if isinstance(given.get("spin"), list):
        return len(given["spin"])
    if "bonds" in given:
        pairs = [bond for bond in given["bonds"] if isinstance(bond, list)]
        return max((site for bond in pairs for site in bond if isinstance(site, int)), default=2)
    for key in (key for key in UNITS if key in given and key not in ANGLES):
        each = given[key]
        if isinstance(each, dict) and "period" not in each:
            each = each.get("start")
            each = each if isinstance(each, list) and len(each) > 1 else None
        if isinstance(each, list):
            return len(each) + (0 if given.get("ring") else _SPANS.get(key, 1) - 1)
    return None


def _fewest_sites(given: dict[str, Any]) -> int:
    """Enough to carry every term that the file sets."""
    spans = [_SPANS.get(key, 1) for key, value in given.items() if value]
    return OpenLength(max([1, *spans]))


def _spin(value: Any) -> Any:
    named = {"1/2": 0.5, "1": 1, "3/2": 1.5, "2": 2, "5/2": 2.5, "free": "free"}
    return named.get(value.lower(), value) if type(value) is str else value


def _value(key: str, value: Any) -> Any:
    if isinstance(value, list):
        return _entries(key, value)
    if isinstance(value, dict):
        _check_keys(value, ("start", "period"), f"In {key}, the key")
        return _free(key, value.get("start"), value.get("period"))
    if isinstance(value, str):
        if value.lower() not in PERIODS:
            raise HamfitError(
                f'{key} is {value!r}. Write a number with no quotes or unit, a list, "free", '
                '"shared", "alternating", or a table such as { period = 2, start = [20, 40] }.'
            )
        return Free(period=PERIODS[value.lower()])
    return value


def _entries(key: str, entries: list[Any]) -> list[Any]:
    """A value for each place. Those that bear the same name are one fitted number."""
    tables = [{"name": entry} if isinstance(entry, str) else entry for entry in entries]
    starts: dict[str, Any] = {}
    for table in tables:
        if isinstance(table, dict):
            _check_keys(table, ("name", "start"), f"In the list {key}, the key")
            name, start = table.get("name", "free"), table.get("start")
            if not isinstance(name, str) or not name.isidentifier() or name.lower() == "fixed":
                raise HamfitError(
                    f'{key} holds {name!r}. Write a number with no quotes or unit, "free", '
                    'or a name such as "rung" for places that share one fitted value.'
                )
            named = name.lower() != "free" and start is not None
            if named and starts.setdefault(name, start) != start:
                raise HamfitError(f"{key} gives {name!r} two different starts. Keep one.")
    shared: dict[str, Free] = {}

    def parsed(table: dict[str, Any]) -> Free:
        if (name := table.get("name", "free")).lower() == "free":
            return _free(key, table.get("start"), None)
        return shared.setdefault(name, _free(key, starts.get(name), 1))

    return [parsed(table) if isinstance(table, dict) else table for table in tables]


def _free(key: str, start: Any, period: Any) -> Free:
    starts = start if isinstance(start, list) else [] if start is None else [start]
    if any(type(number) not in (int, float) for number in starts):
        raise HamfitError(f"{key}.start is {start!r}; it must be a number or a list of numbers.")
    if period is not None and (type(period) is not int or period < 1):
        raise HamfitError(f"{key}.period is {period!r}; it must be a whole number from 1 up.")
    return Free(start, period)
