"""A result as JSON and as CSV tables."""

import csv
import io
import json
import math
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Any

import numpy as np

from hamfit.core.arrays import to_json
from hamfit.core.errors import HamfitError
from hamfit.core.results import Result, Table

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_json(result: Result, **further_keys: Any) -> str:
    """The result on one line."""
    return json.dumps(result.to_dict() | further_keys, allow_nan=False)


def parse_result(content: bytes, classes: dict[str, str]) -> Result:
    """`classes` names each kind's class, as "module:Class"."""
    try:
        stored = json.loads(content)
        if stored["kind"] not in classes:
            raise HamfitError(f"Its kind, {stored['kind']!r}, is not known here. Upgrade hamfit.")
        return resolve_name(classes[stored["kind"]]).from_dict(stored)
    except HamfitError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise HamfitError(
            "This is not a whole hamfit result. Pass a result folder or its result.json."
        ) from None


def as_csv(table: Table) -> bytes:
    """Numbers in full, missing ones as empty cells, and text that no spreadsheet will run."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, table))
    writer.writerows(zip(*map(_cells, table.values()), strict=True))
    return text.getvalue().encode(errors="replace")


def _cells(column: Any) -> Iterable[Any]:
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        return to_json(column)  # The writer leaves None empty.
    return map(_cell, column.tolist() if isinstance(column, np.ndarray) else column)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else ""
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return value
