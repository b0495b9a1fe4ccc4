"""Numbers that are held as text or objects, of which statsmodels silently makes a factor."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..errors import AicReportError, listing
from ..model.expressions import parse
from ..model.terms import Factor
from .terms import columns_of, engine_terms

MANY_LEVELS = 10  # fewer may well be doses or years that were meant as levels
SINGLE_ROWS = 0.4  # of the levels; with more, they can hardly be groups
MOSTLY_NUMBERS = 0.8  # of the levels; the rest are stray text, such as "n/a"
SIGNS = frozenset("^|&~")
FIXES = {
    ast.BitXor: "^ as a bitwise XOR, not a power. Write ** for a power, or fit",
    ast.BitOr: "| as a bitwise OR of numbers, not a random effect or a zero part. Fit",
    ast.BitAnd: "& as a bitwise AND of numbers. Bracket each comparison, or fit",
    ast.Invert: "~ as a bitwise NOT of numbers. Compare with 0, or fit",
}


def refuse_misread(model: Any) -> None:
    """Refuse a user's own formula fit if it is plainly not the model that was meant."""
    refuse_bitwise(model)
    _refuse_accidental_factors(model)


def _refuse_accidental_factors(model: Any) -> None:
    for factor in _wide_factors(model):
        cells = pd.Series(model.data.frame[factor.variable])
        if isinstance(cells.dtype, pd.CategoricalDtype):
            continue
        counts = cells.value_counts()
        numbers = pd.to_numeric(counts.index.to_numpy(object), errors="coerce")
        stray = counts.index[pd.isna(numbers)]
        # Text such as "1.2" may number a plot, and numbered subjects have several rows each.
        labels = counts.index.inferred_type == "string" and not len(stray)
        fractions = np.any(numbers % 1 > 0) and not labels
        measured = fractions or np.mean(counts == 1) > SINGLE_ROWS
        if measured and len(stray) <= (1 - MOSTLY_NUMBERS) * len(counts):
            cause = (
                f"{listing(stray, 3)} among numbers" if len(stray) else "numbers as text or objects"
            )
            raise AicReportError(
                f"column {factor.variable!r} holds {cause}, so statsmodels made it a factor of "
                f"{len(factor.levels)} levels. Convert it with pd.to_numeric and refit, or write "
                f"C({factor.name}) if a factor is meant."
            )


def _wide_factors(model: Any) -> Iterator[Factor]:
    """Those that the formula did not ask for with C()."""
    data = model.data
    spec = getattr(data, "model_spec", None) or getattr(data, "design_info", None)
    if spec is None or data.exog is None or hasattr(model, "origin"):
        return
    if data.exog.shape[-1] - len(spec.term_slices) < MANY_LEVELS - 2:
        return  # usual, and quick to see
    names = list(spec.column_names)
    columns = columns_of(np.empty((0, len(names))), names, spec, engine_terms(spec), False)
    for factor in dict.fromkeys(each for column in columns for each in column.term.factors):
        implicit = factor.variable and "C" not in factor.expression.calls
        if (
            implicit
            and len(factor.levels) >= MANY_LEVELS
            and factor.variable in getattr(data, "frame", ())
        ):
            yield factor


def refuse_bitwise(model: Any) -> None:
    """Refuse a user's own formula fit if it did bitwise arithmetic on numbers."""
    formula, data = getattr(model, "formula", None), model.data
    if isinstance(formula, str) and SIGNS.isdisjoint(formula.replace("~", "", 1)):
        return
    spec = getattr(data, "model_spec", None) or getattr(data, "design_info", None)
    if spec is None or hasattr(model, "origin"):
        return
    factors = [factor for term in spec.terms for factor in term.factors]
    codes = [getattr(factor, "code", None) or getattr(factor, "expr", "") for factor in factors]
    for code in (*codes, *np.atleast_1d(model.endog_names).tolist()):
        if (sign := _misread(parse(str(code)).tree, getattr(data, "frame", {}))) is not None:
            raise AicReportError(
                f"in {code!r}, statsmodels read {FIXES[sign]} the formula with fit_models, which "
                "reads R's spelling."
            )


def _misread(tree: ast.expr, frame: Any) -> type[ast.AST] | None:
    for node in ast.walk(tree):
        if not isinstance(node, (ast.BinOp, ast.UnaryOp)) or type(node.op) not in FIXES:
            continue
        # Within a call, as in I(a | b), columns of 0 and 1 give what was meant.
        flags = isinstance(node, ast.BinOp) and isinstance(tree, ast.Call)
        operands = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
        if any(_is_number(operand, frame, flags) for operand in operands):
            return type(node.op)
    return None


def _is_number(node: ast.expr, frame: Any, allow_flags: bool) -> bool:
    match node:
        case ast.Constant(value):
            return not isinstance(value, bool)
        case ast.Name(name) if name in frame:
            values = np.asarray(frame[name])
            if values.dtype == object:
                values = np.array([v for v in values if isinstance(v, (int, np.integer, np.bool_))])
            return values.dtype.kind in "iuf" and not (
                allow_flags and np.isin(values, (0, 1)).all()
            )
        case ast.BinOp(left, op, right) if type(op) not in FIXES:
            return _is_number(left, frame, allow_flags) or _is_number(right, frame, allow_flags)
        case ast.UnaryOp(ast.USub(), _):
            return True
    return False
