"""The columns of a set of models, each built once however many models hold it."""

from __future__ import annotations

import itertools
import math
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import patsy
from patsy.contrasts import code_contrast_matrix
from patsy.redundancy import pick_contrasts_for_term

from ...design.design import Design
from ...errors import AicReportError
from ...kernels import Array
from ...model.origin import Scaling, Standardising
from ...model.terms import Factor
from .inputs import Input
from .operators import is_boxed
from .sides import Side
from .tokens import Code
from .values import Levels, evaluate, missing, restricted

MOST_CELLS = 10**9  # of one design: 8 GB
MOST_COLUMNS = 3_000  # the time of a fit grows with their cube
Product = tuple[Input, ...]
_Subterm = dict[Input, patsy.ContrastMatrix | None]  # a numeric input has no contrast


class _CodedTerm(NamedTuple):
    inputs: Product
    contrasts: list[_Subterm]
    names: list[str]
    columns: list[Array]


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
        self._terms: dict[tuple[tuple[Code, ...], bool], tuple[Product, frozenset[Input]]] = {}
        self._contrasts: dict[tuple[Input, bool], patsy.ContrastMatrix] = {}
        self._built: dict[Hashable, list[tuple[str, Array]]] = {}
        self._serial: set[Code] = set()
        self._series: tuple[pd.DataFrame, Array] | None = None

    def input(self, code: Code, predictor: bool = False) -> Input:
        """Only predictors are standardised."""
        by = self.standardising if predictor else None
        key = code, by is not None
        if (source := self._inputs.get(key)) is None:
            source = self._inputs[key] = Input(code, self.rows.columns, self.scope, by)
            if self._series and code in self._serial:
                values = restricted(evaluate(source, self._series[0]), self._series[1])
            else:
                values = evaluate(source, self.rows)
            self.values[source] = values
            source.sample = self._sample(source, values, bool(by))
        return source

    def serial_inputs(self) -> set[Code]:
        """Lags and the like. A function of the caller's may be one if it leaves gaps."""
        return {
            source.code
            for source, values in self.values.items()
            if source.code.sees_every_row or (not source.row_by_row and missing(values).any())
        }

    def run_serial_inputs(self, series: pd.DataFrame, kept: Array) -> None:
        """Work them out again on all the rows, of which ours are those that are ``kept``."""
        self._serial, self._series = self.serial_inputs(), (series, kept)
        for code, standardised in [key for key in self._inputs if key[0] in self._serial]:
            del self.values[self._inputs.pop((code, standardised))]
            self.input(code, standardised)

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

    def design(self, side: Side, implicit_intercept: bool = False, raw: bool = False) -> Design:
        """Where thresholds or a baseline take the intercept's place, terms are coded beside one.

        A ``raw`` design is not standardised.
        """
        hidden = ((),) * implicit_intercept + tuple((code,) for code in side.absorbed)
        # As in patsy, terms are coded and ordered in blocks that have the same numeric inputs.
        blocks: dict[frozenset[Input], list[Product]] = {frozenset(): []}
        for codes in dict.fromkeys(((),) * side.intercept + hidden + side.terms):
            term, numeric = self._term(codes, raw)
            blocks.setdefault(numeric, []).append(term)
        coded = [term for terms in blocks.values() for term in self._coded(tuple(terms))]
        if hidden:
            dropped = [self._term(codes, raw)[0] for codes in hidden]
            coded = [term for term in coded if term.inputs not in dropped]
        names = [name for term in coded for name in term.names]
        if self._is_too_wide(len(names)):
            raise AicReportError(
                f"it has {len(names):,} coefficients, which is too many. Drop terms."
            )
        if len(set(names)) < len(names):
            raise AicReportError("two of its coefficients would have one name. Rename a column.")
        columns = [column for term in coded for column in term.columns]
        matrix = np.array(columns).reshape(len(names), len(self.rows)).T
        codings = {term.inputs: term.contrasts for term in coded}
        return Design(matrix, names, partial(_design_info, names, codings), self.rows)

    def _term(self, codes: tuple[Code, ...], raw: bool) -> tuple[Product, frozenset[Input]]:
        """Its inputs, and those of them that are numeric."""
        if (known := self._terms.get((codes, raw))) is None:
            term = tuple(self.input(code, not raw) for code in codes)
            numeric = frozenset(s for s in term if not isinstance(self.values[s], Levels))
            known = self._terms[codes, raw] = term, numeric
        return known

    def _coded(self, block: tuple[Product, ...]) -> list[_CodedTerm]:
        if block not in self._blocks:
            self._require_room(block)
            coded, spanned = [], set[Any]()
            for term in sorted(block, key=len):
                numeric = [source for source in term if not isinstance(self.values[source], Levels)]
                # Each factor is left out of a subterm, or coded with or without an intercept.
                alone = len(block) == 1 and len(numeric) == len(term)
                codings = (
                    [{}] if alone else pick_contrasts_for_term(patsy.Term(term), numeric, spanned)
                )
                contrasts = [
                    {s: self._contrast(s, full.get(s)) for s in term if s in numeric or s in full}
                    for full in codings
                ]
                named = [column for subterm in contrasts for column in self._columns(subterm)]
                names, columns = [name for name, _ in named], [values for _, values in named]
                coded.append(_CodedTerm(term, contrasts, names, columns))
            self._blocks[block] = coded
        return self._blocks[block]

    def _contrast(self, source: Input, full: bool | None) -> patsy.ContrastMatrix | None:
        if full is None:
            return None
        if (source, full) not in self._contrasts:
            levels, contrast = tuple(source.sample.levels), source.sample.contrast
            try:
                coding = code_contrast_matrix(full, levels, contrast, patsy.Treatment)
                if len(coding.matrix) != len(levels):
                    raise ValueError(f"{source.name()} has {len(levels)} levels")
            except (patsy.PatsyError, ValueError, TypeError, LookupError, AttributeError) as error:
                raise AicReportError(
                    f"its terms cannot be coded ({str(error).splitlines()[0]}). Check contrasts."
                ) from error
            self._contrasts[source, full] = coding
        return self._contrasts[source, full]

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

    def _require_room(self, terms: Sequence[Product]) -> None:
        for term in terms:
            width = 1
            for source in term:
                values = self.values[source]
                if isinstance(values, Levels) and values.identifies_rows:
                    raise AicReportError(
                        f"{source.name()!r} has another level in every row, as an identifier has. "
                        "Leave it out."
                    )
                width *= len(values.levels) if isinstance(values, Levels) else values.shape[1]
            if self._is_too_wide(width):
                raise AicReportError(
                    f"{patsy.Term(term).name()} needs about {width:,} columns, and a model may "
                    f"have {min(MOST_COLUMNS, MOST_CELLS // len(self.rows)):,}. Pool its levels, "
                    "or make it a random effect."
                )

    def _columns(self, subterm: _Subterm) -> Iterator[tuple[str, Array]]:
        """With patsy's names and in its order, in which the first factor varies fastest."""
        if not subterm:
            yield "Intercept", np.ones(len(self.rows))
            return
        blocks = [self._block(source, contrast) for source, contrast in subterm.items()]
        for chosen in itertools.product(*reversed(blocks)):
            names, columns = zip(*reversed(chosen), strict=True)
            yield ":".join(names), reduce(np.multiply, columns)

    def _block(
        self, source: Input, contrast: patsy.ContrastMatrix | None
    ) -> list[tuple[str, Array]]:
        """An input's columns, with their names."""
        if (source, contrast) not in self._built:
            values = self.values[source]
            if isinstance(values, Levels):
                assert contrast
                suffixes = contrast.column_suffixes
                columns = contrast.matrix.T.take(values.codes, axis=1)
            else:
                width, columns = values.shape[1], values.T
                suffixes = [""] if width == 1 else [f"[{place}]" for place in range(width)]
            names = [source.name() + suffix for suffix in suffixes]
            self._built[source, contrast] = list(zip(names, columns, strict=True))
        return self._built[source, contrast]


def _design_info(names: list[str], codings: Mapping[Product, list[_Subterm]]) -> patsy.DesignInfo:
    """What patsy needs in order to build the same columns for new data."""
    factors = {source: _factor_info(source) for term in codings for source in term}

    def described(subterm: _Subterm) -> patsy.SubtermInfo:
        contrasts = {source: coding for source, coding in subterm.items() if coding}
        widths = (c.matrix.shape[1] if c else factors[s].num_columns for s, c in subterm.items())
        return patsy.SubtermInfo(list(subterm), contrasts, math.prod(widths))

    terms = ((patsy.Term(term), list(map(described, parts))) for term, parts in codings.items())
    return patsy.DesignInfo(names, factors, OrderedDict(terms))


def _factor_info(source: Input) -> patsy.FactorInfo:
    if is_boxed(source.sample):
        return patsy.FactorInfo(source, "categorical", {}, categories=source.sample.levels)
    return patsy.FactorInfo(source, "numerical", {}, num_columns=source.sample.shape[1])


class _Centred:
    """The contrast of a two-level factor, less its mean. ``share`` is that of the second level."""

    def __init__(self, contrast: Any, share: float) -> None:
        self.contrast, self.share = contrast, share

    def code_with_intercept(self, levels: Sequence[Hashable]) -> patsy.ContrastMatrix:
        return code_contrast_matrix(True, levels, self.contrast, patsy.Treatment)

    def code_without_intercept(self, levels: Sequence[Hashable]) -> patsy.ContrastMatrix:
        coded = code_contrast_matrix(False, levels, self.contrast, patsy.Treatment)
        mean = np.array([1 - self.share, self.share]) @ coded.matrix
        return patsy.ContrastMatrix(coded.matrix - mean, coded.column_suffixes)
