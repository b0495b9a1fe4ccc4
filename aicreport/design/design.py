"""Design matrices, and their columns for new data."""

from __future__ import annotations

import warnings
from collections.abc import Container, Hashable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..errors import AicReportError, listing
from ..kernels import Array
from ..model.pickling import Picklable
from ..model.protocols import NewData
from ..model.terms import Column, variables_of
from ..quiet import own_filters
from .newdata import as_fitted, numeric_column
from .rowwise import is_trusted, misbehaving
from .terms import columns_of, contrast_rows, engine_terms, is_formulaic


class Design(Picklable):
    """The predictors of one equation.

    ``spec`` is patsy's or formulaic's description of them, or a function that gives it on first
    use, and ``frame`` the data that it was given. The columns of a bare array are ``anonymous``:
    their names are only positions.
    """

    def __init__(
        self,
        matrix: Array,
        names: Sequence[object],
        spec: Any = None,
        frame: pd.DataFrame | None = None,
        anonymous: bool = False,
    ) -> None:
        self.matrix, self.names = matrix, [str(name) for name in names]
        self._spec, self.anonymous = spec, anonymous
        self.frame: pd.DataFrame = pd.DataFrame() if frame is None and spec is not None else frame

    @cached_property
    def spec(self) -> Any:
        return self._spec() if callable(self._spec) else self._spec

    @cached_property
    def spec_terms(self) -> dict[str, Any]:
        """The formula engine's term behind each column."""
        return engine_terms(self.spec)

    @cached_property
    def columns(self) -> list[Column]:
        columns = columns_of(self.matrix, self.names, self.spec, self.spec_terms, self.anonymous)
        for column in columns if self.spec is not None else ():
            if not column.is_intercept and not self._is_plain(column):
                column.rebuild = partial(self._rebuilt, column)
        return columns

    def _is_plain(self, column: Column) -> bool:
        """Whether a formula's column is one of the data's, as it stands."""
        if (term := self.spec_terms.get(column.name)) is None:
            return True
        alone = column.name in column.term.variables and len(term.factors) == 1
        return alone and not getattr(term.factors[0], "transformed", False)

    def _rebuilt(self, column: Column, frame: pd.DataFrame) -> Array:
        return self._evaluate([column], frame)[column.name]

    def subset(self, columns: Sequence[Column]) -> Any:
        """The formula engine's description of only these columns."""
        return self.spec.subset(list(dict.fromkeys(self.spec_terms[c.name] for c in columns)))

    def narrowed(self, held: Array) -> Design:
        """With only some whole terms."""
        columns = [self.columns[at] for at in np.flatnonzero(held)]
        spec = self.subset(columns) if self.spec is not None and columns else None
        return Design(self.matrix[:, held], [column.name for column in columns], spec, self.frame)

    def build(self, new: NewData, unused: Container[str] = ()) -> Array:
        """The design for new data. A column that another model has built is not built again."""
        if self.anonymous and any(
            column.name not in new.frame for column in self.columns if not column.is_intercept
        ):
            return self._by_position(new.frame)
        keys = [self._key(column) for column in self.columns]
        pending = {}
        for key, column in zip(keys, self.columns, strict=True):
            if key in new.built or column.name in unused:
                continue
            if column.is_intercept:
                new.built[key] = np.ones(len(new.frame))
            elif key == column.name:
                new.built[key] = numeric_column(new.frame, column.name, self.frame)
            else:
                pending[key] = column
        coded = self._coded(pending.values(), new.frame)
        for key in [key for key, column in pending.items() if column.name in coded]:
            new.built[key] = coded[pending.pop(key).name]
        if pending:
            self._require_row_by_row(list(pending.values()))
            built = self._evaluate(list(pending.values()), new.frame)
            new.built.update({key: built[column.name] for key, column in pending.items()})
        zeros = np.zeros(len(new.frame))
        return np.array([new.built.get(key, zeros) for key in keys]).reshape(-1, len(zeros)).T

    def _coded(self, columns: Iterable[Column], frame: pd.DataFrame) -> dict[str, Array]:
        """The columns of terms that are only factors, which need no formula to be evaluated."""
        built: dict[str, Array] = {}
        terms = {self.spec_terms[column.name]: column.term for column in columns}
        for spec_term, term in terms.items() if not is_formulaic(self.spec) else ():
            if (matrix := contrast_rows(self.spec, spec_term, term, frame)) is not None:
                built.update(
                    zip(self.names[self.spec.term_slices[spec_term]], matrix.T, strict=True)
                )
        return built

    def _by_position(self, frame: pd.DataFrame) -> Array:
        if frame.shape[1] != len(self.names) or not isinstance(frame.columns, pd.RangeIndex):
            raise AicReportError(
                f"it was fitted on an unnamed array of {len(self.names)} columns, which newdata "
                "does not match. Fit the models on DataFrames or formulas, so that columns are "
                "found by name."
            )
        return np.column_stack([numeric_column(frame, at) for at in frame.columns])

    def _key(self, column: Column) -> Hashable:
        """Equal for columns that new data give alike: for a column of the data, its name."""
        if column.is_intercept:
            return None
        return column.name if column.rebuild is None else (column.name, column.digest)

    def _require_row_by_row(self, columns: list[Column]) -> None:
        """Refuse a term such as I(x - x.mean()), which newdata's own mean would change."""
        doubtful = [c for c in columns if not is_trusted(self.spec, self.spec_terms[c.name])]
        if not doubtful:
            return
        evaluate = partial(self._evaluate, doubtful)
        if changed := misbehaving(doubtful, self.frame, evaluate, is_formulaic(self.spec)):
            raise AicReportError(
                f"{_terms(changed)} depends on the other rows, or on a function that is out of "
                "reach, so it would mean something else in newdata. Use center() or "
                "standardize(), or make it a column of the data."
            )

    def _evaluate(self, columns: list[Column], frame: pd.DataFrame) -> dict[str, Array]:
        words, spec = variables_of(columns), self.subset(columns)
        factors = [factor for column in columns for factor in column.term.factors]
        # A missing column must not be filled from a variable that happens to share its name.
        given = {name: frame[name].to_numpy() for name in frame if name in words} | {
            name: as_fitted(frame, name, self.frame, factors)
            for name in self.frame
            if str(name) in words
        }
        try:
            matrix = _matrix(spec, pd.DataFrame(given, pd.RangeIndex(len(frame))))
        except Exception as error:  # a formula can run any code
            raise AicReportError(
                f"its terms {_terms(columns)} cannot be built from newdata "
                f"({(str(error) or repr(error)).splitlines()[0]}). Keep newdata within the levels "
                "and range of the fitted data."
            ) from error
        if matrix.shape[0] != len(frame) or not np.isfinite(matrix).all():
            raise AicReportError(
                f"its terms {_terms(columns)} do not give one finite value for each row of "
                "newdata. Check the values of those columns."
            )
        return dict(zip(spec.column_names, matrix.T, strict=True))


def _matrix(spec: Any, frame: pd.DataFrame) -> Array:
    if not is_formulaic(spec):
        from patsy import build_design_matrices

        return np.asarray(build_design_matrices([spec], frame, "raise")[0], dtype=float)
    from formulaic.errors import DataMismatchWarning

    with own_filters():
        warnings.simplefilter("error", DataMismatchWarning)
        return np.asarray(spec.get_model_matrix(frame, na_action="raise"), dtype=float)


def _terms(columns: Sequence[Column]) -> str:
    return listing(dict.fromkeys(column.term.name for column in columns))


def right_side(design: Design, held: Array, implicit_intercept: bool = False) -> str:
    columns = [design.columns[at] for at in np.flatnonzero(held)]
    terms = list(dict.fromkeys(c.term.code for c in columns if not c.is_intercept))
    if not implicit_intercept and not any(column.is_intercept for column in columns):
        terms.insert(0, "0")
    return " + ".join(terms) or "1"
