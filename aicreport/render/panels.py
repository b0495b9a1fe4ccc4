"""Results of one kind as one table, with a heading for each."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, ItemsView, Iterator, Mapping, Sequence
from typing import Any, Self, Unpack, cast

import pandas as pd

from ..errors import AicReportError, listing, loosely
from .layout import MOST_ROWS, Layout, Options, lay_out
from .result import Result
from .stacking import stacked
from .table import Table

MOST_PANELS = 1_000
# The options that each part takes. The others shape the whole table.
OF_PARTS = ("columns", "top", "labels")


class Panels(Result):
    """Results of one kind. ``panels[name]`` is one of them, and `to_frame` stacks their frames.

    ``top`` and ``bold_best`` apply to each part.
    """

    topic = "panels"

    def __init__(self, parts: Mapping[Any, Result], by: str | Sequence[str] = ()) -> None:
        self.parts = dict(parts)
        # The variables whose levels name the parts.
        self.by = tuple(filter(None, [by] if isinstance(by, str) else by))

    def __len__(self) -> int:
        return len(self.parts)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.parts)

    def __getitem__(self, name: Hashable) -> Any:
        near = [key for key in self.parts if key == name or loosely(key) == loosely(name)]
        if name not in self.parts and len(near) != 1:
            raise AicReportError(f"No part is called {name!r}. Choose from {listing(self.parts)}.")
        return self._styled(self.parts[name if name in self.parts else near[0]], ("labels",))

    def items(self) -> ItemsView[Hashable, Any]:
        return {name: self._styled(part, ("labels",)) for name, part in self.parts.items()}.items()

    def styled_parts(self) -> list[Result]:
        """Each part, with the options of the whole that shape it."""
        return [self._styled(part, (*OF_PARTS, "digits")) for part in self.parts.values()]

    def map(self, function: Callable[[Any], Result]) -> Panels:
        """Make a result from each part, as in ``tables.map(ar.importance)``."""
        made = {}
        for name, part in self.items():
            try:
                made[name] = function(part)
            except AicReportError as error:
                error.args = (f"In {name!r}: {error}",)
                raise
        return Panels(made, self.by)

    def for_readers(self) -> Self:
        whole = copy.copy(self)
        whole.parts = {name: part.for_readers() for name, part in self.parts.items()}
        return whole

    def subset(self, **rules: object) -> Panels:
        """Keep some models of each table, as `SelectionTable.subset` does."""
        return self.map(lambda table: table.subset(**rules))

    def head(self, n: int = 5) -> Panels:
        """The first n models of each table."""
        return self.map(lambda table: table.head(n))

    @property
    def headings(self) -> list[str]:
        return [part.heading(name, self.by) for name, part in self.items()]

    def _styled(self, part: Result, names: Sequence[str]) -> Result:
        options = cast(Options, {k: value for k, value in self.options.items() if k in names})
        return part.with_options(options)

    def describe(self, most_rows: int = MOST_ROWS) -> Table:
        return stacked(self.headings, self.styled_parts(), most_rows)

    def layout(self, most_rows: int = MOST_ROWS, /, **options: Unpack[Options]) -> Layout:
        styled = self.with_options(options)
        table = styled.describe(most_rows)
        whole = {
            name: value
            for part in self.parts.values()
            for name, value in part.options.items()
            if name in ("digits", "headers", "bold_best", "templates")
        }
        whole |= {name: value for name, value in styled.options.items() if name not in OF_PARTS}
        return lay_out(table, cast(Options, whole), table.n_rows)

    def to_frame(self, *, columns: list[str] | None = None) -> pd.DataFrame:
        """Get the unrounded numbers, with each part's name as the first level of the index."""
        frames = {name: part.to_frame(columns=columns) for name, part in self.parts.items()}
        return pd.concat(frames, names=list(self.by or ["panel"]))


def panels(results: Mapping[Any, Result], *, by: str = "") -> Panels:
    """Join results of one kind into one table, with a heading for each and shared notes once.

    Parameters
    ----------
    results : dict
        By heading: selection tables, averages, or any other one kind of result.
    by : str, optional
        What the headings are, such as ``"species"``, for the methods text.

    Returns
    -------
    Panels

    Examples
    --------
    >>> import aicreport as ar
    >>> both = ar.panels({"Frogs": ar.ictab({"a": 1, "b": 4}), "Newts": ar.ictab({"a": 3, "b": 2})})
    >>> both.to_frame()["delta"].to_dict()
    {('Frogs', 'a'): 0.0, ('Frogs', 'b'): 3.0, ('Newts', 'b'): 0.0, ('Newts', 'a'): 1.0}
    """
    if not hasattr(results, "items") or not 0 < len(results) <= MOST_PANELS:
        raise AicReportError(
            f"panels takes a dict of 1 to {MOST_PANELS:,} results by heading, such as "
            "{'Frogs': table, 'Newts': other}."
        )
    parts = dict(results.items())
    first = next(iter(parts))
    for name, result in parts.items():
        if not isinstance(result, Result) or isinstance(result, Panels):
            raise AicReportError(
                f"Panel {name!r} is a {type(result).__name__}. Give each heading one result, such "
                "as that of aictab or modavg."
            )
        if result.topic != parts[first].topic:
            raise AicReportError(
                f"Panels {first!r} and {name!r} are different kinds of result, which cannot share "
                "columns. Make one panel table for each kind."
            )
    return Panels(parts, by or getattr(results, "by", ""))
