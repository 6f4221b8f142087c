"""Lists of numbers, as they are typed in an option. Each error says what the option takes."""

import math
import re


def numbers(text: str) -> list[float]:
    """A list typed as 36,41,38."""
    try:
        values = [float(word) for word in re.split(r"\s*,\s*|\s+", text.strip(" ,[]"))]
    except ValueError:
        values = [math.nan]
    if not all(map(math.isfinite, values)):
        raise ValueError("numbers separated by commas, such as 1,2,3")
    return values


def field_vector(text: str) -> float | list[float]:
    """A field typed as 3, which is along z, or as 3,0,0."""
    values = numbers(text)
    if len(values) not in (1, 3):
        raise ValueError("one number in tesla, along z, or three as x,y,z")
    return values[0] if len(values) == 1 else values


def weights(text: str) -> list[float] | str:
    return "free" if text.strip().lower() == "free" else numbers(text)


def site_ranges(text: str) -> list[int]:
    """Sites typed as 3-6, as 6-3 for the reverse order, or as 1,2,5-7."""
    sites: list[int] = []
    for part in text.split(","):
        if not (match := re.fullmatch(r"\s*(\d{1,3})\s*(?:[-–]\s*(\d{1,3})\s*)?", part)):
            raise ValueError("site numbers, such as 3-6 or 1,2,5")
        first, last = int(match[1]), int(match[2] or match[1])
        sites += range(first, last + 1) if first <= last else range(first, last - 1, -1)
    return sites


def site_numbers(text: str) -> list[int]:
    values = numbers(text)
    if not all(value.is_integer() for value in values):
        raise ValueError("whole site numbers, such as 3,1,2")
    return [int(value) for value in values]


def positions(text: str) -> list[float] | list[list[float]]:
    """Distances typed as 0,1.2,2.4, or points typed as 0:0,1.2:0.1."""
    values = numbers(text.replace(":", ","))
    if ":" not in text:
        return values
    if not all(point.count(":") == 1 for point in text.strip(" ,").split(",")):
        raise ValueError("points as x:y,x:y in nm")
    return [list(point) for point in zip(values[::2], values[1::2], strict=True)]
