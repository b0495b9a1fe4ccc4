"""The columns of a set of models, each built once however many models hold it."""

from __future__ import annotations

import itertools
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import patsy

from ...design.design import Design
from ...errors import AicReportError
from ...kernels import Array
from ...model.origin import Scaling, Standardising
from ...model.terms import Factor
from .inputs import SAMPLE, Input
from .sides import Side
from .tokens import Code
from .values import Levels, evaluate, missing

MOST_CELLS = 10**9  # of one design: 8 GB
MOST_COLUMNS = 3_000  # the time of a fit grows with their cube
Product = tuple[Input, ...]


class _CodedTerm(NamedTuple):
    term: patsy.Term
    parts: list[patsy.SubtermInfo]
    factors: dict[Input, patsy.FactorInfo]
    names: list[str]
    columns: list[Array | float]


class Columns:
    """Inputs and designs on one set of rows."""

    def __init__(
        self, rows: pd.DataFrame, scope: Mapping[str, Any], standardising: Standardising | None
    ) -> None:
        self.rows, self.scope, self.standardising = rows, scope, standardising
        self.values: dict[Input, Array | Levels] = {}
        self._inputs: dict[tuple[Code, bool], Input] = {}
        self._centred: dict[Input, Scaling] = {}
        self._blocks: dict[tuple[Product, ...], list[_CodedTerm]] = {(): []}
        self._built: dict[Hashable, Array] = {}

    def input(self, code: Code, predictor: bool = False) -> Input:
        """Only predictors are standardised."""
        by = self.standardising if predictor else None
        if (code, bool(by)) not in self._inputs:
            source = self._inputs[code, bool(by)] = Input(code, self.rows.columns, self.scope, by)
            values = self.values[source] = evaluate(source, self.rows)
            source.sample = self._sample(source, values, bool(by))
        return self._inputs[code, bool(by)]

    def of(self, code: Code) -> Array | Levels:
        return self.values[self.input(code)]

    def labels(self, code: Code) -> pd.Categorical:
        """The values of a grouping."""
        values = self.of(code.as_factor())
        assert isinstance(values, Levels)
        return pd.Categorical.from_codes(values.codes, list(values.levels), validate=False)

    def gaps(self) -> dict[str, Array]:
        """The rows in which each input is missing, as the log of a negative number is."""
        found = {source.name(): missing(values) for source, values in self.values.items()}
        return {name: rows for name, rows in found.items() if rows.any()}

    def scalings(self, sides: Sequence[Side]) -> tuple[Scaling, ...]:
        codes = [code for side in sides for term in side.terms for code in term]
        found: dict[str, Scaling] = {}
        for source in (self.input(code, True) for code in codes if self.standardising):
            own = [self._centred[source]] if source in self._centred else source.scalings()
            found |= {scaling.input.key: scaling for scaling in own}
        return tuple(found.values())

    def design(self, side: Side, implicit_intercept: bool = False) -> Design:
        """Where thresholds or a baseline take the intercept's place, terms are coded beside one."""
        # patsy codes and orders terms in blocks that have the same numeric factors.
        blocks: dict[frozenset[Input], list[Product]] = {frozenset(): []}
        for codes in ((),) * (side.intercept or implicit_intercept) + side.terms:
            term = tuple(self.input(code, True) for code in codes)
            numeric = frozenset(each for each in term if not isinstance(self.values[each], Levels))
            blocks.setdefault(numeric, []).append(term)
        coded = [each for terms in blocks.values() for each in self._coded(tuple(terms))]
        coded = coded[implicit_intercept:]
        names = [name for each in coded for name in each.names]
        if self._is_too_wide(len(names)):
            raise AicReportError(
                f"it has {len(names):,} coefficients, which is too many. Drop terms."
            )
        if len(set(names)) < len(names):
            raise AicReportError("two of its coefficients would have one name. Rename a column.")
        factors = {factor: info for each in coded for factor, info in each.factors.items()}
        spec = patsy.DesignInfo(names, factors, OrderedDict((c.term, c.parts) for c in coded))
        matrix = np.empty((len(self.rows), len(names)), order="F")
        for at, column in enumerate(column for each in coded for column in each.columns):
            matrix[:, at] = column
        return Design(matrix, names, spec, self.rows)

    def _coded(self, block: tuple[Product, ...]) -> list[_CodedTerm]:
        if block not in self._blocks:
            terms = [patsy.Term(term) for term in block]
            self._require_room(terms)
            try:
                (spec,) = patsy.design_matrix_builders([terms], _samples, _NO_NAMES)
            except (patsy.PatsyError, ValueError, TypeError, LookupError, AttributeError) as error:
                raise AicReportError(
                    f"its terms cannot be coded ({str(error).splitlines()[0]}). Check contrasts."
                ) from error
            self._blocks[block] = [
                _CodedTerm(
                    term,
                    parts,
                    {factor: spec.factor_infos[factor] for factor in term.factors},
                    spec.column_names[spec.term_slices[term]],
                    [column for part in parts for column in self._columns(part)],
                )
                for term, parts in spec.term_codings.items()
            ]
        return self._blocks[block]

    def _sample(self, source: Input, values: Array | Levels, centre: bool) -> Any:
        """All that patsy needs of an input: how many columns it has, or which levels."""
        if not isinstance(values, Levels):
            return values[:1]
        contrast = values.contrast
        if centre and len(values.levels) == 2:
            contrast = _Centred(contrast, share := float(values.codes.mean()))
            factor = Factor(source.name(), source.expression, True, values.levels)
            self._centred[source] = Scaling(factor, share, 1.0, binary=True)
        return patsy.builtins.C((), contrast, values.levels)

    def _is_too_wide(self, columns: int) -> bool:
        return columns > MOST_COLUMNS or columns * len(self.rows) > MOST_CELLS

    def _require_room(self, terms: list[patsy.Term]) -> None:
        for term in terms:
            values = [self.values[source] for source in term.factors]
            width = 1
            for source, each in zip(term.factors, values, strict=True):
                if isinstance(each, Levels) and each.identifies_rows:
                    raise AicReportError(
                        f"{source.name()!r} has another level in every row, as an identifier has. "
                        "Leave it out."
                    )
                width *= len(each.levels) if isinstance(each, Levels) else each.shape[1]
            if self._is_too_wide(width):
                raise AicReportError(
                    f"{term.name()} needs about {width:,} columns, which is too many. Pool its "
                    "levels, or make it a random effect."
                )

    def _columns(self, subterm: patsy.SubtermInfo) -> Iterator[Array | float]:
        """In patsy's order, in which the first factor varies fastest."""
        blocks = [
            self._block(source, subterm.contrast_matrices.get(source)) for source in subterm.factors
        ]
        for chosen in itertools.product(*reversed(blocks)):
            product = chosen[-1] if chosen else 1.0
            for column in chosen[-2::-1]:
                product = product * column
            yield product

    def _block(self, source: Input, contrast: patsy.ContrastMatrix | None) -> Array:
        """An input's columns, as rows."""
        values = self.values[source]
        if not isinstance(values, Levels):
            return values.T
        assert contrast
        key = source, tuple(contrast.column_suffixes)
        if key not in self._built:
            self._built[key] = contrast.matrix.T.take(values.codes, axis=1)
        return self._built[key]


_NO_NAMES = patsy.EvalEnvironment([])


def _samples() -> Iterator[object]:
    yield SAMPLE


class _Centred:
    """The contrast of a two-level factor, less its mean. ``share`` is that of the second level."""

    def __init__(self, contrast: Any, share: float) -> None:
        self.contrast, self.share = contrast, share

    def code_with_intercept(self, levels: Sequence[Hashable]) -> patsy.ContrastMatrix:
        return patsy.contrasts.code_contrast_matrix(True, levels, self.contrast, patsy.Treatment)

    def code_without_intercept(self, levels: Sequence[Hashable]) -> patsy.ContrastMatrix:
        coded = patsy.contrasts.code_contrast_matrix(False, levels, self.contrast, patsy.Treatment)
        mean = np.array([1 - self.share, self.share]) @ coded.matrix
        return patsy.ContrastMatrix(coded.matrix - mean, coded.column_suffixes)
