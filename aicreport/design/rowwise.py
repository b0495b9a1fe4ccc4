"""Whether a term treats a new row as it treated the fitted ones, whatever rows come with it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import AicReportError
from ..kernels import Array
from ..model.expressions import parse
from ..model.terms import Column, variables_of
from .terms import is_formulaic

MARKERS = frozenset({"C", "I", "Treatment"})  # formulaic's, which no one redefines
Evaluate = Callable[[pd.DataFrame], Mapping[str, Array]]


def is_trusted(spec: Any, term: Any) -> bool:
    """Whether all its functions are known to ignore the other rows, or to remember the fitted."""
    if is_formulaic(spec):
        return all(_calls_only(factor.expr, MARKERS.__contains__) for factor in term.factors)
    return all(
        factor.row_by_row
        if hasattr(factor, "row_by_row")
        else _calls_only(factor.name(), _is_patsys(spec.factor_infos[factor].state))
        for factor in term.factors
    )


def _is_patsys(state: Mapping[str, Any]) -> Callable[[str], bool]:
    """By what a name stood for when the model was fitted: the user may have a scale() too."""

    def test(name: str) -> bool:
        function = state["eval_env"].namespace.get(name) if "eval_env" in state else None
        module = getattr(function, "__module__", None) or ""
        return isinstance(function, np.ufunc) or module.startswith("patsy.")

    return test


def _calls_only(code: str, is_known: Callable[[str], bool]) -> bool:
    functions = (node.func for node in ast.walk(parse(code).tree) if isinstance(node, ast.Call))
    return all(is_known(f.id) if isinstance(f, ast.Name) else is_ufunc(f) for f in functions)


def is_ufunc(node: ast.expr) -> bool:
    """Such as np.log, or the number np.pi."""
    match node:
        case ast.Attribute(ast.Name("np"), name):
            return isinstance(getattr(np, name, None), (np.ufunc, float))
    return False


def misbehaving(
    columns: Sequence[Column], frame: pd.DataFrame, evaluate: Evaluate, forgets_functions: bool
) -> Sequence[Column]:
    """The columns in which some fitted rows come out otherwise alone than together.

    An engine that ``forgets_functions`` would use its own in place of the user's, so its values
    must also be among the fitted ones.
    """
    probes = _extremes(frame, variables_of(columns))
    if probes.empty:
        return ()
    try:
        together = evaluate(probes)
    except AicReportError:
        return ()  # newdata will meet the same fault, and name it
    try:
        alone = [evaluate(probes.iloc[[at]]) for at in range(len(probes))]
    except AicReportError:
        return columns

    def behaves(column: Column) -> bool:
        found = together[column.name]
        if forgets_functions and not np.isclose(found[:, None], np.asarray(column.values)).any():
            return False
        return np.allclose([row[column.name][0] for row in alone], found)

    return [column for column in columns if not behaves(column)]


def _extremes(frame: pd.DataFrame, names: frozenset[str]) -> pd.DataFrame:
    """The first and last rows, and those with each variable's least and greatest values."""
    data = frame[[name for name in frame.columns if str(name) in names]].dropna()
    if data.empty:
        return data
    numbers = data.select_dtypes("number").to_numpy(dtype=float)
    return data.iloc[np.unique([0, len(data) - 1, *numbers.argmin(0), *numbers.argmax(0)])]
