"""Checks on a fit, and the verdict that follows from them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from hamfit.core.arrays import from_json, to_json

Case = TypeVar("Case")


@dataclass(frozen=True)
class Finding:
    """What a rule measured, and what to say if that is too much.

    Texts name an option in backticks, by its Python name: "Raise `max_bias`". Each interface puts
    its own word there.
    """

    statistic: float
    cause: str
    advice: str = ""
    remedy: dict[str, Any] = field(default_factory=dict)
    """Values of options that carry out the advice."""


@dataclass(frozen=True)
class Check:
    """One rule's outcome. It passes while `statistic` is at most `threshold`."""

    code: str
    statistic: float
    threshold: float
    passed: bool
    cause: str = ""
    advice: str = ""
    remedy: dict[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"statistic": to_json(self.statistic)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Check":
        return replace(cls(**stored), statistic=float(from_json(stored["statistic"])))


@dataclass(frozen=True)
class Rule(Generic[Case]):
    """`measure` returns None where the rule does not apply. Its docstring goes in the manual."""

    code: str
    threshold: float
    measure: Callable[[Case], Finding | None]

    def __call__(self, case: Case) -> Check | None:
        if (found := self.measure(case)) is None:
            return None
        statistic = float(found.statistic)
        if statistic <= self.threshold:
            return Check(self.code, statistic, self.threshold, True)
        texts = found.cause, found.advice, found.remedy
        return Check(self.code, statistic, self.threshold, False, *texts)


def rule(code: str, threshold: float) -> Callable[[Callable[[Case], Finding | None]], Rule[Case]]:
    return lambda measure: Rule(code, threshold, measure)


def run_checks(rules: Iterable[Rule[Case]], case: Case) -> tuple[Check, ...]:
    """Rules come in the order in which their causes are worth telling."""
    return tuple(check for each in rules if (check := each(case)) is not None)


def verdict(checks: tuple[Check, ...], good_news: str) -> dict[str, Any]:
    """A result's `status`, `message` and `checks`. The first failure speaks."""
    failed = next((check for check in checks if not check.passed), None)
    message = f"{failed.cause} {failed.advice}".rstrip() if failed else good_news
    return {"status": "unreliable" if failed else "ok", "message": message, "checks": checks}


def listed(items: Sequence[str], separator: str = ", ", most: int = 6) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return separator.join(items[:most]) + rest
