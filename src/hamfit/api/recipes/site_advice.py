"""A check counts the sites as they were fitted. Options count them as they are read."""

from dataclasses import replace
from typing import Any

from hamfit.api.options.lists import site_numbers, site_ranges
from hamfit.core.checks import Check
from hamfit.core.results import Result


def on_top_of(given: dict[str, Any], result: Result) -> Result:
    """The result, with advice on sites that keeps the `order` and `skip_sites` in use."""
    order = site_numbers(given["order"]) if "order" in given else []
    typed = given.get("skip_sites", [])
    skipped = site_ranges(typed if isinstance(typed, str) else ",".join(typed)) if typed else []
    if not order and not skipped:
        return result
    checks = tuple(_composed(check, order, skipped) for check in result.checks)
    message = result.message
    for before, after in zip(result.checks, checks, strict=True):
        message = message.replace(before.advice, after.advice)
    return replace(result, checks=checks, message=message)


def _composed(check: Check, order: list[int], skipped: list[int]) -> Check:
    if advised := check.remedy.get("order"):
        name, whole = "order", {"order": [order[x - 1] if x and order else x for x in advised]}
        if skipped:
            whole["skip_sites"] = [place for place, x in enumerate(advised, 1) if x in skipped]
    elif advised := check.remedy.get("skip_sites"):
        name, whole = "skip_sites", {"skip_sites": sorted({*skipped, *advised})}
    else:
        return check
    advice = check.advice.replace(_marks({name: advised}), _marks(whole))
    return replace(check, advice=advice, remedy=check.remedy | whole)


def _marks(values: dict[str, list[int]]) -> str:
    return " with ".join(f"`{name}={','.join(map(str, sites))}`" for name, sites in values.items())
