"""How `fit_models` made a fit: what a reader needs in order to make it again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

import pandas as pd

from ..errors import AicReportError
from ..kernels import Array
from .notes import Note
from .response import Extra
from .settings import Source
from .terms import Factor


class Standardising(Enum):
    SD = "sd"
    TWO_SD = "2sd"


class Scaling(NamedTuple):
    """An input that entered as ``(value - centre) / scale``.

    A ``binary`` one, be it a number or a factor, is only centred: its two values are 1 apart.
    """

    input: Factor
    centre: float
    scale: float
    binary: bool = False


class Offset(NamedTuple):
    """An ``offset(...)`` of a formula. ``factor`` is what stands between the brackets."""

    factor: Factor
    values: Callable[[pd.DataFrame], Array]  # for new data


class Subgroup(NamedTuple):
    """The rows in which the columns of ``by=`` have these values."""

    columns: tuple[str, ...]
    values: tuple[Hashable, ...]

    @property
    def key(self) -> Hashable:
        """Of its fits, among those of the other groups."""
        return self.values[0] if len(self.values) == 1 else self.values

    @property
    def where(self) -> str:
        return " and ".join(f"{k} is {v!r}" for k, v in zip(self.columns, self.values, strict=True))

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except AicReportError as error:
            if self.columns:
                error.args = (f"Where {self.where}: {error}",)
            raise


@dataclass(frozen=True)
class Origin:
    """Designs keep their own centres and scales, so new data are always in the original units.

    Attributes
    ----------
    formula
        As it was typed.
    offsets, strata
        Those in the formula.
    sources
        The columns that were named as weights, clusters and the like.
    standardising, scalings
        How inputs were standardised, and each one that was.
    rows_given, rows_left_out
        How many rows there were, and how many of them lacked a value that some model needed.
    incomplete
        The columns in which those values were missing.
    outcome
        The level of a two-level response, or of a Cox model's status, that is modelled.
    subgroup
        Under ``by=``.
    notes
        On how the formula was read.
    """

    formula: str
    offsets: tuple[Offset, ...] = ()
    strata: tuple[Factor, ...] = ()
    sources: Mapping[Extra, Source] = field(default_factory=dict)
    standardising: Standardising | None = None
    scalings: tuple[Scaling, ...] = ()
    rows_given: int = 0
    rows_left_out: int = 0
    incomplete: tuple[str, ...] = ()
    outcome: str = ""
    subgroup: Subgroup | None = None
    notes: tuple[Note, ...] = ()

    @property
    def unsearched(self) -> tuple[str, ...]:
        """The offsets and strata as a formula has them. Every submodel keeps them."""
        offsets = (f"offset({offset.factor.name})" for offset in self.offsets)
        return (*offsets, *(f"strata({factor.name})" for factor in self.strata))


class Grouped(dict[Hashable, dict[str, Any]]):
    """What ``fit_models(by=)`` returns: for each group, in order, its fits by name.

    A key is the group's value, or a tuple of values if ``by`` has several columns.
    """

    def __init__(self, fits: Mapping[Hashable, dict[str, Any]], by: tuple[str, ...]) -> None:
        super().__init__(fits)
        self.by = by
