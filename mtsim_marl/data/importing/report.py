"""What an import decided, and what it left out."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl


@dataclass
class ImportReport:
    """`cautions` are the notes that matter even to someone who asked for no report."""

    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)

    def drop(self, rows: pl.DataFrame, faulty: pl.Expr, reason: str) -> pl.DataFrame:
        """The rows without the faulty ones, which are counted."""
        kept = rows.filter(~faulty.fill_null(False))
        if len(kept) < len(rows):
            self.dropped[reason] += len(rows) - len(kept)
        return kept

    def warnings(self) -> list[str]:
        losses = [f"Dropped {counted(n, 'row')}: {why}." for why, n in self.dropped.items()]
        return [*dict.fromkeys(self.cautions), *losses]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
