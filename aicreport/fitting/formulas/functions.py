"""What a formula can call without an import: patsy's functions, and R's common ones."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import patsy.builtins
from patsy.builtins import C
from scipy import special

from .operators import Values, Vector, as_character, exclusive, is_boolean, is_boxed, unboxed

ROUNDING = 1e-10  # of a step, so that seq(0, 0.3, 0.1) reaches its end


def log(x: Values, base: float | None = None) -> Values:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def factor(x: Values, levels: Sequence | None = None, ordered: bool = False) -> Values:
    return C(x, levels=None if levels is None else list(levels))


def interaction(*factors: Values, drop: bool = True, sep: str = ".") -> Values:
    texts = [np.asarray(unboxed(each)).astype(str).astype(object) for each in factors]
    return reduce(lambda joined, text: joined + sep + text, texts)


def ifelse(test: Values, yes: Values, no: Values) -> Values:
    if isinstance(yes, str) or isinstance(no, str):  # or NumPy would make "nan" of NA
        yes, no = (np.asarray(as_character(value), dtype=object) for value in (yes, no))
    chosen = np.where(test, yes, no)
    return (
        chosen
        if is_boolean(test) or not np.any(gaps := pd.isna(test))
        else np.where(gaps, np.nan, chosen)
    )


def seq(first: Values, last: Values, by: float | None = None, length_out: int = 0) -> Values:
    """It is also R's colon, which crosses two factors."""
    if any(is_boxed(end) or np.ndim(end) for end in (first, last)):
        return interaction(first, last, sep=":")
    if length_out:
        return Vector(np.linspace(first, last, length_out).tolist())
    by = (1 if last >= first else -1) if by is None else by
    return Vector((first + by * np.arange(int((last - first) / by + ROUNDING) + 1)).tolist())


def c(*values: Values) -> Vector:
    return Vector(item for value in values for item in np.atleast_1d(value).tolist())


_NUMPY = "abs sqrt exp expm1 log10 log2 log1p sin cos tan sinh cosh tanh floor sign trunc".split()
FUNCTIONS: dict[str, Any] = {
    **{name: getattr(patsy.builtins, name) for name in patsy.builtins.__all__},
    **{name: getattr(np, name) for name in _NUMPY},
    **{f.__name__: f for f in (log, factor, interaction, ifelse, seq, c, as_character)},
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "asinh": np.arcsinh,
    "ceiling": np.ceil,
    "round": lambda x, digits=0: np.round(x, digits),
    "pmin": lambda *values: reduce(np.minimum, values),
    "pmax": lambda *values: reduce(np.maximum, values),
    "qlogis": special.logit,
    "plogis": special.expit,
    "xor": exclusive,
    "as_logical": lambda x: x != 0,
    "is_na": pd.isna,
}
CONSTANTS = {"np": np, "pi": np.pi, "T": True, "F": False, "Inf": np.inf, "NA": np.nan}
