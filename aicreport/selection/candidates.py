"""What a user passes as a candidate set, turned into names and fits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

import numpy as np
import pandas as pd

from ..adapters import read_quietly
from ..adapters.frames import fits_from_frame
from ..adapters.statsmodels.private import unwrapped
from ..errors import AicReportError, listing, naming
from ..model.fit import Fit, Fitted
from ..render.escape import tidy

# A dict, list or frame of results from any library, or a table of them.
Models = Any
MOST_MODELS = 100_000
LONGEST_NAME = 5_000


@np.errstate(all="ignore")
def gather(models: Models, nobs: float | None = None) -> tuple[list[str], list[Fit]]:
    if isinstance(models, str | bytes):
        raise AicReportError("Pass fitted models, not text. fit_models fits a set of formulas.")
    if isinstance(models, Sized) and len(models) > MOST_MODELS:
        raise AicReportError(
            f"{len(models):,} models are more than the limit of {MOST_MODELS:,}. Use dredge for "
            "a search of that size."
        )
    if isinstance(models, pd.DataFrame):
        pairs = fits_from_frame(models, nobs)
    elif isinstance(models, Mapping | pd.Series):
        pairs = [(str(name), _read(str(name), result)) for name, result in models.items()]
    else:
        results = list(models) if isinstance(models, Iterable) else [models]
        fits = [_read(_provisional_name(result, at), result) for at, result in enumerate(results)]
        pairs = list(zip(_labels(fits), fits, strict=True))
    names = [name for name, _ in pairs]
    require_names(names)
    return names, [fit for _, fit in pairs]


def sole(result: Models) -> Models:
    """One fitted result, which may be alone in a dict, as `fit_models` returns it."""
    if not isinstance(result, Mapping | list):
        return result
    if len(result) != 1:
        raise AicReportError(f"This takes one fit, not {len(result)}. Pass the global model.")
    return next(iter(result.values() if isinstance(result, Mapping) else result))


def _provisional_name(result: Any, position: int) -> str:
    """A name for errors that arise before a listed model has its label."""
    own = issubclass(type(result), Fitted)
    formula = getattr(result if own else getattr(unwrapped(result), "model", None), "formula", None)
    return formula if isinstance(formula, str) else f"number {position + 1}"


def _read(name: str, result: Any) -> Fit:
    try:
        return read_quietly(result)
    except AicReportError:
        with naming(name):
            raise


def _labels(fits: Sequence[Fit]) -> list[str]:
    """Formulas or orders, told apart by the response, the kind of model, its errors or a number."""
    labels = [fit.label or f"Model {at + 1}" for at, fit in enumerate(fits)]
    for details in (
        [fit.response.name if fit.response else "" for fit in fits],
        [fit.kind for fit in fits],
        [f"{errors.name} errors" if (errors := fit.spec.correlation) else "" for fit in fits],
    ):
        pairs = list(zip(labels, details, strict=True))
        ways = Counter(label for label, _ in set(pairs))
        labels = [
            f"{label}, {detail}" if ways[label] > 1 and detail else label for label, detail in pairs
        ]
    seen: Counter[str] = Counter()
    for at, label in enumerate(labels):
        seen[label] += 1
        if seen[label] > 1:
            labels[at] = f"{label} ({seen[label]})"
    return labels


def require_names(names: Sequence[str]) -> None:
    if not names:
        raise AicReportError("There are no models. Pass a dict or list of fitted results.")
    for name in names:
        if not name.strip() or len(name) > LONGEST_NAME:
            raise AicReportError(
                f"The model name {name[:30]!r} must have between 1 and {LONGEST_NAME:,} "
                "characters. Rename it."
            )
    repeated = [name for name, count in Counter(map(tidy, names)).items() if count > 1]
    if repeated:
        raise AicReportError(f"Several models are called {listing(repeated)}. Rename them.")
