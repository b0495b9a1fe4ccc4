"""Fitting a statsmodels model to its maximum."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from ...errors import AicReportError
from ...quiet import quietly
from .. import read, route
from .building import FormulaData, lineage
from .options import PASSED_ON


def fitted(model: Any, fit_options: Mapping[str, Any]) -> Any:
    """The model's own kind of result. Options that only steer an optimiser have no effect."""
    adapter, fit_options = route(model), _checked(model, fit_options)
    with quietly():
        if isinstance(adapter, type):
            return adapter(model, fit_options).refitted().result
        return read(model.fit(**fit_options)).result


def _checked(model: Any, given: Mapping[str, Any]) -> Mapping[str, Any]:
    if "MixedLM" in lineage(model.__class__):
        return {"reml": False, **given}
    # statsmodels' own classes ignore what they do not know.
    if type(model).__module__.startswith("statsmodels.") and isinstance(model.data, FormulaData):
        known = {*inspect.signature(model.fit).parameters, *PASSED_ON}
        if unknown := [name for name in given if name not in known]:
            raise AicReportError(
                f"the fit of {type(model).__name__} takes no {unknown[0]}=. Check its spelling, "
                "and model=."
            )
    return {name: value for name, value in given.items() if name != "reml"}
