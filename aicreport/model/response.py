"""The observations that a likelihood describes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TypeVar

import numpy as np
import pandas as pd

from ..kernels import Array

Table = TypeVar("Table", pd.Series, pd.DataFrame)


class Extra(Enum):
    """What goes with each response value, and must be equal in models that are compared."""

    FREQUENCIES = "frequency weights"
    TRIALS = "trials"
    WEIGHTS = "weights"
    CENSORING = "censoring"  # 0 where a time is censored
    UPPER_BOUNDS = "upper bounds"
    ENTRY = "entry times"
    STRATA = "strata"
    SETS = "matched sets"
    GROUPS = "groups"
    HISTORIES = "detection histories"  # a checksum of each site's visits
    REPEATED_COUNTS = "repeated counts"  # likewise
    CLUSTERS = "clusters"  # of a robust covariance: they are named, but need not be equal


@dataclass(eq=False)
class Response:
    """The observed values, by which models are checked to describe the same data.

    Examples
    --------
    >>> Response(np.array([3.0, 5.0]), "height").counts
    array([1., 1.])
    """

    values: Array
    name: str
    rows: pd.Index | None = None  # labels, when the data had any
    # The data before incomplete rows were dropped. The user may have changed it since.
    frame: pd.DataFrame | None = None
    categorical: bool = False  # the values are labels, so recoding changes nothing
    extras: Mapping[Extra, Array] = field(default_factory=dict)
    dropped: Sequence[int] = ()  # the positions of incomplete rows
    kept: Array | slice | None = None  # which of the other rows count, if not all do
    categories: Sequence[str] = ()  # where a probability is predicted for each
    outcome: str = ""  # the level of a two-level response whose probability is modelled
    clusters: Array | None = None  # for each row, the number of the group that is drawn whole
    # Of repeated surveys, whose rows are sites and whose values are the most seen on one visit.
    visits: Visits | None = None

    @property
    def counts(self) -> Array:
        """How often each row occurs."""
        return self.extras.get(Extra.FREQUENCIES, np.ones(len(self.values)))

    @property
    def trials(self) -> Array | float:
        return self.extras.get(Extra.TRIALS, 1.0)

    @property
    def observed(self) -> Response:
        """What has fitted values and residuals: the visits of a survey, and otherwise the rows."""
        return self if self.visits is None else self.visits.response

    def column(self, name: str) -> pd.Series | None:
        """A column of the data in the fitted rows, if those can still be found."""
        if self.frame is None or name not in self.frame.columns:
            return None
        return self.in_fitted_rows(self.frame[name])

    def in_fitted_rows(self, data: Table) -> Table | None:
        """The data, or a column of them, by label or, where labels repeat, by position."""
        if self.rows is None:
            return None
        if data.index.is_unique:
            return data.reindex(self.rows)
        try:
            positions = np.delete(np.arange(len(data)), list(self.dropped))
            found = data.iloc[positions if self.kept is None else positions[self.kept]]
        except IndexError:  # rows have been dropped since
            return None
        return found if found.index.equals(self.rows) else None


@dataclass(eq=False)
class Visits:
    """The visits of a repeated survey that were made, and that every model can use.

    Attributes
    ----------
    response
        What was seen on each. Its frame has the variables of the visit and of its site.
    sites, occasions
        For each, the position of its site, and its place among that site's planned visits.
    numbered
        Whether the data say which visit is which, and not only the order of their rows.
    left_out, incomplete
        How many visits were made but lacked a value that some model needed, and in which columns.
    sites_left_out
        How many sites had no visit that could be used.
    """

    response: Response
    sites: Array
    occasions: Array
    numbered: bool = True
    left_out: int = 0
    incomplete: tuple[str, ...] = ()
    sites_left_out: int = 0

    @property
    def per_site(self) -> Array:
        """How many visits each site had."""
        return np.bincount(self.sites)

    @property
    def detected(self) -> Array:
        """Whether anything was seen at each site. The mean is the naive occupancy."""
        return np.bincount(self.sites, self.response.values) > 0


def codes_of(labels: object) -> Array:
    """Number labels in sorted order, so that the order of the rows does not matter."""
    return np.unique(np.asarray(labels), return_inverse=True)[1]


WHOLE = 1e-6  # proportions times trials come this near to the counts that they were made from


def are_whole(values: Array) -> Array:
    return np.abs(values - np.round(values)) <= WHOLE


def is_whole(values: Array) -> bool:
    return bool(np.all(are_whole(values)))
