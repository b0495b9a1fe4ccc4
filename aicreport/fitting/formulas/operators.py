"""Arithmetic, comparisons and logic on columns, with R's meanings."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from patsy.builtins import C

from ...design.newdata import EXACT_WHOLE
from ...errors import AicReportError
from ...tables import as_text

Values = Any  # whatever a formula's code makes: a Series, an array, a number or patsy's C()
_BOX = type(C(()))


class Vector(list):
    """What R's c() makes. Unlike Python's lists, it does arithmetic item by item."""


def is_boxed(values: Values) -> bool:
    return isinstance(values, _BOX)


def unboxed(values: Values) -> Values:
    """The values inside patsy's C()."""
    return values.data if is_boxed(values) else values


def is_boolean(values: Values) -> bool:
    return np.asarray(values).dtype == bool


def _kind(values: Values) -> str:
    """NumPy's letter for the type, which is "O" for anything but numbers and truth values."""
    if isinstance(values, bool | int | float):
        return "b" if isinstance(values, bool) else "i" if isinstance(values, int) else "f"
    kind = getattr(getattr(values, "dtype", None), "kind", "O")
    return kind if kind in "bif" else "O"


def _counted(values: Values) -> Values:
    values = np.array(values) if isinstance(values, Vector) else values
    return values * 1 if _kind(values) == "b" else values


def arithmetic(operation: Callable[..., Values], *operands: Values) -> Values:
    """True and False are 1 and 0. Whole numbers stay whole unless they could overflow."""
    operands = tuple(map(_counted, operands))
    if all(_kind(operand) == "i" for operand in operands):
        real = operation(*(operand * 1.0 for operand in operands))
        if not np.all(np.abs(real) < EXACT_WHOLE) or np.any(real % 1):
            return real
        return real.astype(np.int64) if np.ndim(real) else int(real)
    return operation(*operands)


def power(base: Values, exponent: Values) -> Values:
    """In floating point, where it cannot overflow. Between truth values, ^ is Python's."""
    if is_boolean(base) and is_boolean(exponent):
        return base ^ exponent
    base, exponent = _counted(base), _counted(exponent)
    if _kind(base) == "i" and (np.ndim(base) or np.ndim(exponent)):
        base = base * 1.0
    return base**exponent


def as_character(values: Values) -> Values:
    values = unboxed(values)
    if not np.ndim(values):
        return as_text(values)
    codes, distinct = pd.factorize(np.asarray(values, dtype=object))
    texts = np.array([*map(as_text, distinct), np.nan], dtype=object)[codes]
    return pd.Series(texts, values.index if isinstance(values, pd.Series) else None)


def _has_text(values: Values) -> bool:
    if _kind(values) != "O":
        return False
    return any(isinstance(value, str) for value in pd.unique(np.asarray(values, object).ravel()))


def _is_ranked(values: Values) -> bool:
    return getattr(getattr(values, "dtype", None), "ordered", False)


def _comparable(left: Values, right: Values) -> tuple[Values, Values]:
    """Beside text, a number is compared as it is written. Dates read text themselves."""
    left, right = unboxed(left), unboxed(right)
    dated = any(getattr(getattr(side, "dtype", None), "kind", "") == "M" for side in (left, right))
    if not dated and (_has_text(left) or _has_text(right)):
        return as_character(left), as_character(right)
    return left, right


def _unknown_where(gaps: Values, truth: Values) -> Values:
    return np.where(gaps, np.nan, truth) if np.any(gaps) else truth


def comparison(operation: Callable[..., Values], left: Values, right: Values) -> Values:
    if not _is_ranked(left) and not _is_ranked(right):
        left, right = _comparable(left, right)
    return _unknown_where(pd.isna(left) | pd.isna(right), operation(left, right))


def among(values: Values, choices: Values) -> Values:
    choices = unboxed(choices)
    wanted = list(choices) if pd.api.types.is_list_like(choices) else [choices]
    values, wanted = _comparable(values, wanted)
    if _kind(values) == "b" or pd.api.types.infer_dtype(wanted) == "boolean":
        values, wanted = _counted(values), [choice * 1 for choice in wanted]
    return pd.Series(values).isin(wanted) if np.ndim(values) else values in list(wanted)


def _truth(values: Values) -> Values:
    """As 1, 0, or a half where it is missing."""
    if not np.all(np.isin(values, (0, 1)) | pd.isna(values)):
        raise AicReportError(
            "&, | and ! join values that are True or False, not other numbers. Compare first, as "
            "in I(x > 0 & z > 0)."
        )
    return np.nan_to_num(np.asarray(values, dtype=float), nan=0.5)


def _logical(join: Callable[..., Values]) -> Callable[..., Values]:
    def apply(*operands: Values) -> Values:
        truth = join(*map(_truth, operands))
        # Columns of 0 and 1 stay numbers.
        known = truth == 1 if all(map(is_boolean, operands)) else truth.astype(int)
        values = _unknown_where(truth == 0.5, known)
        column = next((operand for operand in operands if isinstance(operand, pd.Series)), None)
        return values if column is None else pd.Series(values, column.index)

    return apply


both = _logical(lambda *operands: reduce(np.minimum, operands))
either = _logical(lambda *operands: reduce(np.maximum, operands))
negation = _logical(lambda truth: 1 - truth)
exclusive = _logical(lambda a, b: np.maximum(np.minimum(a, 1 - b), np.minimum(1 - a, b)))


def is_zero(values: Values) -> Values:
    """R's !, which takes any number. Python's ~ does not, since it would be bitwise there."""
    return negation(values if _kind(values) not in "if" else np.abs(np.sign(values)))
