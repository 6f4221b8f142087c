"""Measurements that could be made next, and what each would teach."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from hamfit.core.arrays import from_json, to_json
from hamfit.core.results import Result, Table
from hamfit.spins.model.chain import UNITS

_BY_NAME = ("expected_errors", "expected_errors_alone", "separations")


@dataclass(frozen=True)
class Measurement:
    """With as many points at each site, and the same noise at each point, as the last one."""

    field_t: float | tuple[float, ...]
    """Along z, or as (x, y, z)."""
    sites: tuple[int, ...]
    max_bias_mv: float
    temperature_k: float | None
    modulation_mv: float | None

    def __str__(self) -> str:
        field = f"in {field_text(self.field_t)}" if np.any(self.field_t) else "at zero field"
        conditions = [f"up to {self.max_bias_mv:.3g} mV {field}"]
        conditions += [f"at {self.temperature_k:g} K"] if self.temperature_k else []
        conditions += [f"with {self.modulation_mv:g} mV modulation"] if self.modulation_mv else []
        return f"site{'s' * (len(self.sites) > 1)} {site_text(self.sites)} {', '.join(conditions)}"


@dataclass(frozen=True)
class Proposal(Measurement):
    expected_errors: dict[str, float]
    """By label, from a joint fit with what is measured already. NaN where it would stay open."""
    expected_errors_alone: dict[str, float]
    """From a fit to this measurement alone."""
    separations: dict[str, float]
    """By how many standard deviations it would contradict each rival, if the best fit is right."""
    is_repeat: bool

    def to_dict(self) -> dict[str, Any]:
        stored = asdict(self)
        stored.update(field_t=to_json(self.field_t), sites=list(self.sites))
        return stored | {x: {k: to_json(y) for k, y in stored[x].items()} for x in _BY_NAME}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Proposal":
        lists: dict[str, Any] = {
            name: tuple(x) for name, x in stored.items() if isinstance(x, list)
        }
        lists |= {name: _numbers(stored[name]) for name in _BY_NAME}
        return cls(**stored | lists)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Plan(Result):
    """What to measure next."""

    kind: ClassVar[str] = "plan"

    proposals: tuple[Proposal, ...]
    """Best first. One of them repeats the last measurement, if the limits allow that."""
    errors: dict[str, float]
    """As they are now, by label. NaN where the data leave a parameter open, or there are none."""

    def __repr__(self) -> str:
        lines = (f"  {rank}. {proposal}" for rank, proposal in enumerate(self.proposals, 1))
        return "\n".join([super().__repr__(), *lines])

    def overview(self) -> dict[str, list[str]]:
        """A row of text for the present and for each proposal, with each parameter's mean error."""
        each = self.proposals
        table = {
            "rank": ["now", *(f"{n}{' (repeat)' * x.is_repeat}" for n, x in enumerate(each, 1))],
            "field": ["", *(field_text(x.field_t) for x in each)],
            "sites": ["", *(site_text(x.sites) for x in each)],
            "up to": ["", *(f"{x.max_bias_mv:.3g} mV" for x in each)],
        }
        for heading, unit in ("temperature", "K"), ("modulation", "mV"):
            values = [getattr(x, f"{heading}_{unit.lower()}") for x in each]
            if len(set(values)) > 1:
                table[heading] = ["", *(f"{x:g} {unit}" for x in values)]
        for errors in self.errors, *(x.expected_errors for x in each):
            for name, text in mean_errors(errors).items():
                table.setdefault(f"error of {name}", []).append(text)
        for rival in each[0].separations:
            table[f"against {rival}"] = ["", *(f"{x.separations[rival]:.1f} σ" for x in each)]
        return table

    def tables(self) -> dict[str, Table]:
        rows = [
            {"rank": rank, "is_repeat": x.is_repeat}
            | dict(zip(("field_x_T", "field_y_T", "field_z_T"), vector(x.field_t), strict=True))
            | {"sites": " ".join(map(str, x.sites)), "max_bias_mV": x.max_bias_mv}
            | {"temperature_K": x.temperature_k, "modulation_mV": x.modulation_mv}
            | {f"error {label}": error for label, error in x.expected_errors.items()}
            | {f"separation from {rival}": size for rival, size in x.separations.items()}
            for rank, x in enumerate(self.proposals, 1)
        ]
        return {"proposals": {heading: [row[heading] for row in rows] for heading in rows[0]}}

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "errors": {label: to_json(error) for label, error in self.errors.items()},
            "proposals": [proposal.to_dict() for proposal in self.proposals],
        }

    @classmethod
    def _fields_from(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return super()._fields_from(stored) | {
            "errors": _numbers(stored["errors"]),
            "proposals": tuple(map(Proposal.from_dict, stored["proposals"])),
        }


def mean_errors(errors: dict[str, float]) -> dict[str, str]:
    """In words, over the labels of each parameter."""
    means = {}
    for name in dict.fromkeys(label.split()[0] for label in errors):
        mean = np.mean([x for label, x in errors.items() if label.split()[0] == name])
        means[name] = f"{float(f'{mean:.2g}'):g} {UNITS[name]}".strip() if mean >= 0 else "open"
    return means


def vector(field: Any) -> tuple[float, ...]:
    return tuple(map(float, field if np.ndim(field) else (0, 0, field)))


def field_text(field: Any) -> str:
    """Such as "5 T along x"."""
    parts = vector(field)
    axes = np.flatnonzero(parts)
    if len(axes) == 1:
        return f"{parts[axes[0]]:.3g} T along {'xyz'[axes[0]]}"
    return f"({', '.join(f'{x:.3g}' for x in parts)}) T" if len(axes) else "0 T"


def site_text(sites: tuple[int, ...]) -> str:
    in_a_row = len(sites) > 1 and set(np.diff(sites)) in ({1}, {-1})
    return f"{sites[0]}–{sites[-1]}" if in_a_row else ", ".join(map(str, sites))


def _numbers(stored: dict[str, Any]) -> dict[str, float]:
    return {name: float(from_json(x)) for name, x in stored.items()}
