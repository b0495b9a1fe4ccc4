"""Terms, from the structures of patsy or formulaic."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from ..kernels import Array
from ..model.expressions import Expression, parse, plain
from ..model.names import term_in
from ..model.terms import Column, Factor, Term

# A factor's name, its expression unless the name is Python, and its levels if it is categorical.
Described = tuple[str, Expression | None, tuple[Hashable, ...] | None]
_plain = lru_cache(maxsize=65536)(plain)  # so that equal factors are described equally


def is_formulaic(spec: Any) -> bool:
    return not hasattr(spec, "factor_infos")


def engine_terms(spec: Any) -> dict[str, Any]:
    if spec is None:
        return {}
    names = list(spec.column_names)
    slices = dict.items(spec.term_slices)  # an OrderedDict's own would hash each term again
    return {name: term for term, at in slices for name in names[at]}


def columns_of(
    matrix: Array, names: Sequence[str], spec: Any, terms: Mapping[str, Any], anonymous: bool
) -> list[Column]:
    columns = []
    described = partial(_formulaic_factors if is_formulaic(spec) else _patsy_factors, spec)
    for name, values in zip(names, matrix.T, strict=True):
        if name in terms:
            term, suffixes = _term(name, described(name, terms[name]))
        else:
            term, suffixes = (Term(), ()) if np.all(values == 1) else term_in(name)
        columns.append(Column(name, term, values, suffixes, anonymous))
    return columns


def _patsy_factors(spec: Any, name: str, term: Any) -> tuple[Described, ...]:
    factors = term.factors
    if len(factors) == 1 and factors[0].name() == name:  # a plain number, with no levels to find
        return ((name, getattr(factors[0], "expression", None), None),)
    return tuple(
        (f.name(), getattr(f, "expression", None), spec.factor_infos[f].categories) for f in factors
    )


def _formulaic_factors(spec: Any, name: str, term: Any) -> tuple[Described, ...]:
    factors = [factor for factor in term.factors if factor.eval_method.value != "literal"]
    return tuple(
        (f.expr, _plain(f.expr) if f.eval_method.value == "lookup" else None, _levels(spec, f))
        for f in factors
    )


def _levels(spec: Any, factor: Any) -> tuple[Hashable, ...] | None:
    kind, state = spec.encoder_state.get(factor.expr, (None, {}))
    return tuple(state.get("categories", ())) if kind and kind.value == "categorical" else None


@lru_cache(maxsize=65536)
def _term(name: str, described: tuple[Described, ...]) -> tuple[Term, tuple[str | None, ...]]:
    factors = tuple(
        Factor(code, expression or parse(code), levels is not None, levels or ())
        for code, expression, levels in described
    )
    suffixes = _suffixes(name, [factor.name for factor in factors])
    return Term(factors), tuple(suffixes.get(factor.name) for factor in factors)


def _suffixes(name: str, factors: list[str]) -> dict[str, str]:
    """Both engines name a column by joining its factors, each with its suffix, by colons."""
    found, left = {}, sorted(factors, key=len, reverse=True)
    while first := next((factor for factor in left if name.startswith(factor)), None):
        left.remove(first)
        name = name.removeprefix(first)
        ends = [name.find(f"]:{other}") + 1 for other in left] if name.startswith("[") else []
        end = min(filter(None, ends), default=len(name) if name.startswith("[") else 0)
        found[first], name = name[:end], name[end + 1 :]
    return found


def contrast_rows(spec: Any, spec_term: Any, term: Term, frame: pd.DataFrame) -> Array | None:
    """A patsy term's columns, if its factors are bare columns that hold only fitted levels."""
    codes = {}
    for spec_factor, factor in zip(spec_term.factors, term.factors, strict=True):
        name, levels = factor.expression.variable, spec.factor_infos[spec_factor].categories
        if levels is None or list(frame.columns).count(name) != 1:
            return None
        numbers = {level: number for number, level in enumerate(levels)}
        try:
            codes[spec_factor] = np.array([numbers[cell] for cell in frame[name].tolist()])
        except (KeyError, TypeError):
            return None
    blocks = []
    for subterm in spec.term_codings[spec_term]:
        block = np.ones((len(frame), 1))
        for spec_factor in subterm.factors:  # of which the first runs fastest
            rows = subterm.contrast_matrices[spec_factor].matrix[codes[spec_factor]]
            block = (rows[:, :, None] * block[:, None, :]).reshape(len(frame), -1)
        blocks.append(block)
    return np.hstack(blocks)
