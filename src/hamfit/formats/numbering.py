"""Site numbers in the names of files and columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hamfit.core.errors import HamfitError

_SITE = re.compile(r"(?:site|atom|spin|unit|monomer|molecule)[\s_.#-]*(?:no\.? ?)?(\d{1,9})(?!\d)")
_SERIES = re.compile(
    r"(?<![\d.])\d{1,3}(?:[.p]\d{1,3})? ?m?[tk](?![a-z])"
    r"|chain[ _-]?(?:[a-z](?![a-z])|[a-z\d]{1,3}(?=[ _-]?(?:site|atom)))"
)
_DIGITS = re.compile(r"\d+")
_OFF_CHAIN = re.compile(
    r"(?<![a-z])(?:ref|reference|bare|substrate|surface|background|bg|bkg"
    r"|(?:au|ag|cu)(?:[ _(]?1[01][01]\)?)?|avg|average|mean|sum|total|median)(?![a-z])"
)


@dataclass(frozen=True)
class Numbering:
    numbers: tuple[int | None, ...]
    """None for a name that does not follow the pattern."""
    explicit: bool
    """The names say that their numbers are sites."""


def pattern(name: str) -> str:
    return _DIGITS.sub("#", name.casefold())


def without_site(name: str) -> str:
    """What is left of a column's heading without its site number."""
    site = _SITE.search(name.lower()) or _DIGITS.search(name)
    rest = name[: site.start()] + name[site.end() :] if site else name
    return rest.strip(" _-.#:")


def off_chain(names: Sequence[str]) -> list[bool]:
    """The names that mark a reference or an average, by a word that most of the others lack."""
    words = [set(_OFF_CHAIN.findall(name.casefold())) for name in names]
    counts = Counter(word for found in words for word in found)
    return [any(counts[word] <= len(names) / 2 for word in found) for found in words]


def find_numbering(names: Sequence[str]) -> Numbering | None:
    """The numbers, if at least half of the names differ only by one number."""
    names = [name.casefold().strip() for name in names]
    sites = [int(found[-1]) if (found := _SITE.findall(name)) else None for name in names]
    stated = [number for number in sites if number is not None]
    if len(set(stated)) > 1 and 2 * len(stated) >= len(names):
        return Numbering(tuple(sites), explicit=True)
    common, count = Counter(map(pattern, names)).most_common(1)[0]
    if count < 2 or 2 * count < len(names):
        return None
    fields = [_DIGITS.findall(name) if pattern(name) == common else None for name in names]
    columns = list(zip(*(found for found in fields if found is not None), strict=False))
    varying = [index for index, column in enumerate(columns) if len(set(column)) > 1]
    if len(varying) != 1:
        return None
    numbers = tuple(int(found[varying[0]][-18:]) if found else None for found in fields)
    return Numbering(numbers, explicit=False)


def refuse_several_series(names: Sequence[str], source: str) -> None:
    """Spectra of two chains, or at two fields or temperatures, must not pass for repeats."""
    series = Counter(tuple(_SERIES.findall(name.casefold())) for name in names)
    several = [" ".join(words) for words, count in series.items() if words and count > 1]
    if len(several) > 1:
        raise HamfitError(
            f"{source} holds several measurements, going by the names ({several[0]}, "
            f"{several[1]}). Give each its own file or folder."
        )


def has_two_counters(names: Sequence[str]) -> bool:
    """Names like 1_1, 1_2, 2_1, 2_2, where either number could be the site."""
    if len(names) < 4 or len(set(map(pattern, names))) > 1:
        return False
    columns = zip(*(_DIGITS.findall(name) for name in names), strict=False)
    distinct = [size for column in columns if (size := len(set(column))) > 1]
    return len(distinct) == 2 and distinct[0] * distinct[1] <= 1.25 * len(names)
