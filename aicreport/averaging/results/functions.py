"""The result of `modavg_function`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from ...model.notes import Note, Wording
from ...model.pivots import DfMethod
from ...render.cells import decimals
from ...render.table import Table, labelled
from ...selection.notes import note
from .averaged import Averaged


class FunctionNote(Wording):
    DELTA_METHOD = "Standard errors come from the delta method."


@dataclass(eq=False, repr=False, kw_only=True)
class AveragedFunction(Averaged):
    """`to_frame` has a row for each quantity, with ``estimate``, ``se``, ``lower``, ``upper``."""

    names: Sequence[Hashable]  # a dict's keys, an array's positions, or "value"
    bounds: tuple[float, float]  # that the intervals were kept within
    profiled: bool = False  # whether each model's limits are from its profile likelihood
    topic: str = "function"

    @property
    def df_methods(self) -> list[DfMethod]:
        return [DfMethod.PROFILE] if self.profiled else super().df_methods

    @property
    def digits(self) -> int:
        return max(self.row_digits)

    @property
    def row_digits(self) -> list[int]:
        """The quantities may be in any units."""
        return [decimals(width, 2) for width in self.values.upper - self.values.lower]

    @property
    def texts(self) -> list[str]:
        return [self.labels.given(name) or str(name) for name in self.names]

    def own_notes(self) -> Iterator[Note]:
        yield note(FunctionNote.DELTA_METHOD)

    def describe(self) -> Table:
        fields = {
            "quantity": labelled("Quantity", self.names, self.texts),
            **self.estimate_fields(),
        }
        title = f"{'Model-averaged f' if len(self.parent) > 1 else 'F'}unctions of the parameters"
        return Table(title, fields, len(self), list(fields), self.all_notes())
