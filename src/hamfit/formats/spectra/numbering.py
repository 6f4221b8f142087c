"""Site numbers in the names of files and columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from hamfit.core.errors import HamfitError
from hamfit.formats.messages import Log, listed

_SITE = re.compile(r"(?:site|atom|spin|unit|monomer|molecule)[\s_.#-]*(?:no\.? ?)?(\d{1,9})(?!\d)")
_SERIES = re.compile(
    r"(?<![\d.])\d{1,3}(?:[.p]\d{1,3})? ?m?[tk](?![a-z])"
    r"|chain[ _-]?(?:[a-z](?![a-z])|[a-z\d]{1,3}(?=[ _-]?(?:site|atom)))"
)
# These may change from site to site, but sites do not differ in them alone.
_SETTING = re.compile(rf"{_SERIES.pattern}|[\d.]+ ?[pn]a(?![a-z])|(?<![a-z])[bt] ?= ?-?[\d.]+")
NANOMETRES = {"nm": 1.0, "m": 1e9, "pm": 1e-3, "å": 0.1, "a": 0.1, "angstrom": 0.1}
_LENGTH = re.compile(r"((?:(?<![^\s_=])-)?\d{1,6}(?:[.,p]\d{1,9})?) ?(nm|pm|å)(?![a-z])")
_DIGITS = re.compile(r"\d+")
_PLACE = r"(?P<place>[A-Z][a-z]|[^\W\d_])"
_CELLS = (
    re.compile(rf"(?P<rest>\D*)(?P<cell>\d{{1,3}})[ _.-]?{_PLACE}"),
    re.compile(rf"(?P<rest>(?:\D*[ _.-])?){_PLACE}[ _.-]?(?P<cell>\d{{1,3}})"),
)
# These letters stand for a site's channels, or for the directions of its sweep.
_NOT_PLACES = (set("xyrigvuz"), set("fb"), set("fr"), set("ud"), {"re", "im"})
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


def natural_key(name: str) -> list[str | int]:
    """Sorts site_2 before site_10."""
    parts = re.split(r"(\d{1,18})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def names_a_site(name: str) -> bool:
    return _SITE.search(name.casefold()) is not None


def has_a_length(name: str) -> bool:
    return _LENGTH.search(name.casefold()[:200]) is not None


def find_distances(names: Sequence[str]) -> list[float] | None:
    """In nm, if the names differ only by a length, as x_0.25nm and x_1nm do."""
    found = [_LENGTH.search(name.casefold()[:200]) for name in names]
    lengths = [each for each in found if each]
    rests = {each.string[: each.start()] + each.string[each.end() :] for each in lengths}
    if len(lengths) < len(names) or len(rests) > 1 or len({each[0] for each in lengths}) < 2:
        return None
    return [float(re.sub("[,p]", ".", each[1])) * NANOMETRES[each[2]] for each in lengths]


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


def find_cells(names: Sequence[str], log: Log) -> Numbering | None:
    """Labels of a unit cell and a place in it, as 1a, 1b, 2a or A1, B1, A2: each is a site."""
    bare = [re.sub(r" ?[(\[][^()\[\]]*[)\]]$", "", name[:200]) for name in names]
    found = max(([form.fullmatch(name) for name in bare] for form in _CELLS), key=_matches)
    keys = [each and (int(each["cell"]), each["place"].casefold()) for each in found]
    sites = list(dict.fromkeys(key for key in keys if key))
    places = sorted({place for _, place in sites})
    alike = len({each["rest"].casefold() for each in found if each}) == 1
    if not alike or 4 * _matches(found) < 3 * len(names):
        return None
    if len(places) < 2 or any(letters.issuperset(places) for letters in _NOT_PLACES):
        return None
    if len({cell for cell, _ in sites}) == len(sites):  # A1, B2, A3 count the sites themselves.
        return Numbering(tuple(key[0] if key else None for key in keys), explicit=False)
    ranks = [cell * len(places) + places.index(place) for cell, place in sites]
    remark = f"Took {listed(list(dict.fromkeys(each[0] for each in found if each)))} as sites"
    if {after - before for before, after in pairwise(ranks)} in ({1}, {-1}):
        log.notes.append(f"{remark}, in that order.")
    else:
        log.warnings.append(f"{remark}, in that order, with none missing. `order` changes that.")
    numbers = {key: number for number, key in enumerate(sites, 1)}
    return Numbering(tuple(numbers[key] if key else None for key in keys), explicit=True)


def _matches(found: Sequence[object]) -> int:
    return sum(map(bool, found))


def refuse_several_series(names: Sequence[str], source: str, least: int = 2) -> None:
    """Spectra of two chains, or at two fields or temperatures, must not pass for one chain."""
    differ_in_it_alone = len({_SETTING.sub("", name.casefold()) for name in names}) == 1
    marks, least = (_SETTING, 1) if differ_in_it_alone else (_SERIES, least)
    series = Counter(tuple(marks.findall(name.casefold())) for name in names)
    several = [" ".join(words) for words, count in series.items() if words and count >= least]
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
