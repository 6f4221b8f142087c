"""A result as JSON and as CSV tables."""

import csv
import io
import json
import math
from itertools import groupby
from pkgutil import resolve_name
from types import NoneType
from typing import Any

import numpy as np
import orjson

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.results import Result, Table

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# So many rows of numbers are written at a time, which keeps their pieces in the cache.
_ROWS = 2048


def as_json(result: Result, **further_keys: Any) -> str:
    """The result on one line, in ASCII."""
    return _json(result.to_dict() | further_keys)


def _json(value: Any) -> str:
    """Numbers go through orjson for speed. Text cannot, since a file's name may not be UTF-8."""
    if isinstance(value, dict):
        members = (f"{json.dumps(str(key))}: {_json(x)}" for key, x in value.items())
        return f"{{{', '.join(members)}}}"
    if isinstance(value, list) and _holds_numbers(value):
        return orjson.dumps(value).decode()
    return json.dumps(value, allow_nan=False)


def _holds_numbers(values: list[Any]) -> bool:
    kinds = set(map(type, values))
    return all(map(_holds_numbers, values)) if kinds == {list} else kinds <= {float, bool, NoneType}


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
    columns = list(table.values())
    if len(columns) > 1 and all(map(_is_numeric, columns)):
        starts = range(0, len(columns[0]), _ROWS)
        blocks = (_lines([column[start : start + _ROWS] for column in columns]) for start in starts)
        return b"\n".join([text.getvalue()[:-1].encode(errors="replace"), *blocks, b""])
    lists = (x.tolist() if isinstance(x, np.ndarray) else x for x in columns)
    writer.writerows(map(_cell, row) for row in zip(*lists, strict=True))
    return text.getvalue().encode(errors="replace")


def _is_numeric(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "fiub" and column.size > 0


def _lines(columns: list[Array]) -> bytes:
    """The rows of a JSON matrix are lines of CSV, and five times quicker to write."""
    blocks = []
    for kind, alike in groupby(columns, lambda column: column.dtype.kind):
        matrix = np.stack(list(alike), axis=1, dtype={"f": float, "b": bool}.get(kind, int))
        text = orjson.dumps(np.ascontiguousarray(matrix), option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
        if kind == "b":
            text = text.title()
        elif not np.isfinite(matrix).all():
            text = text.replace(b"null", b"")
        blocks.append(text.split(b"],["))
    return b"\n".join(map(b",".join, zip(*blocks, strict=True)))


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else ""
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return value
