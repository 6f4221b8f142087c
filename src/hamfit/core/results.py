"""What every result has, whichever half of the package made it."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from hamfit import __version__
from hamfit.core.checks import Check
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Estimate

FORMAT_VERSION = 2

Status = Literal["ok", "unreliable", "error"]
Table = dict[str, Any]
"""Columns by heading, all of one length."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """A verdict and named estimates. A plain `Result` reports a measurement that failed."""

    kind: ClassVar[str] = "failure"

    status: Status
    message: str
    source: str = ""
    warnings: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    """Every check that ran. One failure makes the result unreliable."""
    parameters: dict[str, Estimate] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    """The options that repeat the result, as JSON values."""
    version: str = __version__

    def __getitem__(self, name: str) -> Estimate:
        if name not in self.parameters:
            raise KeyError(f"{name!r} is not among the estimates: {', '.join(self.parameters)}")
        return self.parameters[name]

    def __repr__(self) -> str:
        lines = [f"{self.source + ': ' if self.source else ''}{self.status}. {self.message}"]
        lines += [f"  {name}: {estimate}" for name, estimate in self.parameters.items()]
        lines += [f"  warning: {warning}" for warning in self.warnings]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        # Notebooks call this hook on the result itself, which lies below the report's layer.
        from hamfit.report.frame import notebook_html

        return notebook_html(self)

    def tables(self) -> dict[str, Table]:
        """The result as CSV tables, by file stem."""
        return {}

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values. `from_dict` rebuilds all of it."""
        return {
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            "hamfit_version": self.version,
            "source": self.source,
            "status": self.status,
            "message": self.message,
            "warnings": list(self.warnings),
            "checks": [check.to_dict() for check in self.checks],
            "parameters": {name: value.to_dict() for name, value in self.parameters.items()},
            "settings": self.settings,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Result":
        if stored["format_version"] > FORMAT_VERSION:
            raise HamfitError(
                f"This result has format version {stored['format_version']}, and this hamfit "
                f"reads up to {FORMAT_VERSION}. Upgrade hamfit."
            )
        return cls(**cls._fields_from(stored))

    @classmethod
    def _fields_from(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return {
            "status": stored["status"],
            "message": stored["message"],
            "source": stored["source"],
            "warnings": tuple(stored["warnings"]),
            "checks": tuple(map(Check.from_dict, stored.get("checks", ()))),
            "parameters": {k: Estimate.from_dict(v) for k, v in stored["parameters"].items()},
            "settings": stored["settings"],
            "version": stored["hamfit_version"],
        }
