"""The outcome of the spin paper's studies."""

from dataclasses import dataclass
from typing import Any, ClassVar

from hamfit.core.results import Result, Table


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PaperStudies(Result):
    kind: ClassVar[str] = "paper_studies"

    studies: dict[str, Table]

    def tables(self) -> dict[str, Table]:
        return self.studies

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"studies": self.studies}

    @classmethod
    def _fields_from(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return super()._fields_from(stored) | {"studies": stored["studies"]}
