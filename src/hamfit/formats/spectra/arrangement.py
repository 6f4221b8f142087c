"""From recordings to the sites of a chain: by tip position, by number, or as they come."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hamfit.core.errors import HamfitError
from hamfit.formats.messages import Log, check_size, listed
from hamfit.formats.spectra import tip_positions as tips
from hamfit.formats.spectra.locating import NEEDS_SITES, evenly_chosen, locate_sites
from hamfit.formats.spectra.recordings import Recording, Request
from hamfit.formats.spectra.sweeps import MAX_SITES

# Fewer spectra than these are the sites themselves, and no dense line to pick sites from. The
# second holds where they are named as sites.
_SHORTEST_LINE, _LONGEST_CHAIN = 20, 100

Chain = list[list[Recording]]
"""The recordings at each site; none where it was not measured."""


def arrange(recordings: Sequence[Recording], request: Request, source: str, log: Log) -> Chain:
    if all(each.placed for each in recordings):
        return _by_number(recordings, request, source, log)
    places = [each.position for each in recordings]
    placed = None not in places and np.ptp(np.array(places), axis=0).max() >= tips.CLOSEST_SITES
    if not placed and len(places) > 1 and None not in places:
        log.warnings.append(
            "All spectra have the same tip position, so their order in the files was used."
        )
    if request.positions is not None:
        if not placed:
            log.notes.append("With no tip positions, `positions` counts the spectra from 1.")
            rows = _by_number(recordings, Request(), source, Log())
            recordings = _on_a_line(rows)
            shift = 1 if request.positions.ndim == 1 else 0
            request = replace(request, positions=request.positions - shift)
        return _located(recordings, request, source, log)
    chain = (_by_position if placed else _by_number)(recordings, request, source, log)
    measured = [site for site in chain if site]
    if request.sites is None or request.sites == len(chain):
        return chain
    if request.sites > len(chain) and not log.not_a_chain:
        log.warnings.append("The sites that `sites` adds were put at the end of the chain.")
        return chain + [[] for _ in range(request.sites - len(chain))]
    least = _LONGEST_CHAIN + 1 if _named_as_sites(recordings) else _SHORTEST_LINE
    if len(measured) < max(2 * request.sites - 1, least) and not log.not_a_chain:
        first = ",".join(map(str, range(1, request.sites + 1)))
        raise HamfitError(
            f"{source} has {len(chain)} sites, of which {len(measured)} were measured, which does "
            f"not fit `sites={request.sites}`. To keep only some, list them, as in "
            f"`order={first}`. For a dense line, give `positions`."
        )
    if not placed:
        log.notes.append("With no tip positions, the spectra were taken as 1 nm apart.")
    log.not_a_chain = ""
    return _located(recordings if placed else _on_a_line(chain), request, source, log)


def _on_a_line(chain: Chain) -> list[Recording]:
    return [replace(one, position=(at, 0.0)) for at, site in enumerate(chain) for one in site]


def _located(recordings: Sequence[Recording], request: Request, source: str, log: Log) -> Chain:
    xy = np.array([each.position for each in recordings], dtype=float)
    heights = np.array([each.height for each in recordings], dtype=float)
    groups = locate_sites(xy, heights, request, source, log)
    return [[recordings[index] for index in group] for group in groups]


def _by_number(recordings: Sequence[Recording], request: Request, source: str, log: Log) -> Chain:
    if any(each.number is None for each in recordings):
        return [[each] for each in recordings]
    sites: dict[int, list[Recording]] = {}
    for each in recordings:
        sites.setdefault(each.number or 0, []).append(each)
    numbers = sorted(sites)
    first, last = numbers[0], numbers[-1]
    packed = [sites[number] for number in numbers]
    counted = any(each.counted for each in recordings)
    if len(numbers) == 1 and not counted and 1 < first <= (request.sites or 0):
        return [sites.get(number, []) for number in range(1, first + 1)]
    if len(numbers) == 1 or request.sites == len(numbers):
        return packed
    sparse = last - first >= 3 * len(numbers)
    in_tens = all(number % 10 == 0 for number in numbers)
    if in_tens or (counted and (sparse or first > 2)):
        if last - first >= len(numbers):
            log.warnings.append(
                f"The numbers run from {first} to {last} with gaps, and were taken as a counter: "
                f"{len(numbers)} sites with none missing. If they are site numbers, name them "
                "like site_3."
            )
        elif first <= len(numbers):
            log.warnings.append(f"The numbers start at {first}, which was taken as site 1.")
        return packed
    if first > 1 and not counted and (first <= len(numbers) + 1 or last <= (request.sites or 0)):
        first = 1
    elif first > 1:
        log.warnings.append(f"The numbers start at {first}, which was taken as site 1.")
    elif first < 1:
        log.notes.append(f"The file counts sites from {first}; here they count from 1.")
    check_size(last - first + 1, MAX_SITES, "sites by its site numbers", source)
    if last - first >= len(numbers):
        log.notes.append(f"If no site is missing from the chain, pass `sites={len(numbers)}`.")
    return [sites.get(number, []) for number in range(first, last + 1)]


def _by_position(recordings: Sequence[Recording], request: Request, source: str, log: Log) -> Chain:
    xy = np.array([each.position for each in recordings], dtype=float)
    groups = tips.group_repeats(xy) if len(xy) <= 2 * MAX_SITES else []
    order = None
    if groups:
        centres = np.array([xy[group].mean(axis=0) for group in groups])
        lone = tips.off_the_chain(centres)
        if lone.any() and request.sites != len(groups):
            strays = [recordings[groups[at][0]].label for at in np.flatnonzero(lone)]
            log.warnings.append(
                f"Left out {listed(strays)}, taken away from the chain. To divide by a spectrum "
                "of the bare surface, give it as `reference`."
            )
            groups, centres = [groups[at] for at in np.flatnonzero(~lone)], centres[~lone]
        order = tips.chain_order(centres)
    if order is None:
        if _named_as_sites(recordings):
            log.warnings.append("The tip positions form no chain, so the site numbers were used.")
            return _by_number(recordings, request, source, log)
        if request.sites == len(groups):
            return [[recordings[index] for index in group] for group in groups]
        log.not_a_chain = f"The tip positions in {source} do not form one chain. {NEEDS_SITES}"
        return [[recordings[at]] for at in evenly_chosen(len(recordings), MAX_SITES, log)]
    sites = [[recordings[index] for index in groups[at]] for at in order]
    steps = np.hypot(*np.diff(centres[order], axis=0).T)
    if steps.size and np.median(steps) < tips.CLOSEST_SITES and request.sites != len(sites):
        log.not_a_chain = (
            f"{source} is a dense line: {len(sites)} spectra, {np.median(steps):.2g} nm apart. "
            + NEEDS_SITES
        )
        return sites
    return _with_gaps(sites, steps, request, source, log)


def _named_as_sites(recordings: Sequence[Recording]) -> bool:
    return all(each.number is not None and not each.counted for each in recordings)


def _with_gaps(sites: Chain, steps: np.ndarray, request: Request, source: str, log: Log) -> Chain:
    """Put unmeasured sites where the names, or else the distances, say that some are missing."""
    if not steps.size:
        return sites
    log.notes.append(
        f"Ordered {len(sites)} sites by tip position, {np.median(steps):.2f} nm apart."
    )
    recordings = [each for site in sites for each in site]
    chain = None
    if _named_as_sites(recordings):
        if _by_number(recordings, Request(sites=len(sites)), source, Log()) in (sites, sites[::-1]):
            chain = _by_number(recordings, request, source, log)
        else:
            log.warnings.append("The tip positions, which were used, contradict the site numbers.")
    if chain is None:
        skipped = tips.skipped_sites(steps) * (request.sites != len(sites))
        chain = [sites[0]]
        for site, missing in zip(sites[1:], skipped, strict=True):
            chain += [*([] for _ in range(missing)), site]
        if skipped.any():
            log.notes.append(f"If no site is missing from the chain, pass `sites={len(sites)}`.")
    if len(chain) == len(sites) and steps.max() > 1.6 * steps.min():
        log.warnings.append(
            f"The sites are {steps.min():.2f} to {steps.max():.2f} nm apart. "
            "Check that none is missing."
        )
    return chain


def reordered(chain: Chain, order: Sequence[int], log: Log) -> Chain:
    listed_sites = [site for site in order if site]
    in_range = all(1 <= site <= len(chain) for site in listed_sites)
    if not listed_sites or not in_range or len(set(listed_sites)) < len(listed_sites):
        raise HamfitError(
            f"The order must list sites from 1 to {len(chain)}, each at most once, "
            "with 0 for a site that was not measured."
        )
    log.notes.append(f"Put the sites in the order given: {', '.join(map(str, order))}.")
    return [chain[site - 1] if site else [] for site in order]
