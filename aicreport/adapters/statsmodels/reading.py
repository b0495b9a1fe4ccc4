"""What every statsmodels adapter reads. None uses a result's own llf, aic or bic."""

from __future__ import annotations

from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd

from ...errors import UnsupportedModelError
from ...kernels import Array
from ...model.response import Response
from ...refit.robust import Kept
from ...tables import as_pandas
from .private import unwrapped

SOFTWARE = "statsmodels"
KEYWORDS = (
    "groups", "time", "maxlags", "weights_func", "kernel", "use_correction", "scaling_factor",
    "scale",
)  # fmt: skip


def covariance_options(result: Any) -> dict[str, Any]:
    """The options of ``fit`` that gave a result its covariance."""
    kind = getattr(result, "cov_type", "nonrobust")
    if kind.lower() in ("nonrobust", "eim"):
        return {}
    given = {k: v for k, v in result.cov_kwds.items() if k in KEYWORDS and v is not None}
    return {"cov_type": kind, "cov_kwds": given, "use_t": result.use_t}


def opened(result: Any) -> Any:
    """The plain result, checked to be fitted and to have its data."""
    inner = unwrapped(result)
    if not hasattr(inner, "params") or not hasattr(inner, "model"):
        raise UnsupportedModelError("it has not been fitted. Pass the result of .fit().")
    if inner.model.endog is None:
        raise UnsupportedModelError(
            "its data were removed (remove_data), so its likelihood and rows cannot be "
            "checked. Refit it, or describe it as Fit(loglik=, k=, nobs=)."
        )
    return inner


def row_labels(model: Any, keep: Kept = None) -> pd.Index | None:
    data = model.data
    for original in (data.orig_endog, data.orig_exog):
        if isinstance(original, (pd.DataFrame, pd.Series)):
            return original.index if keep is None else original.index[keep]
    return None


def frame_of(model: Any) -> pd.DataFrame | None:
    """The data that a formula was given, which may be a dict of columns."""
    frame = getattr(model.data, "frame", None)
    if frame is None or isinstance(frame, pd.DataFrame):
        return frame
    try:
        return as_pandas(frame)
    except (TypeError, ValueError):  # a dict may hold more than columns
        return None


def response_of(model: Any, values: Array, keep: Kept = None, **details: Any) -> Response:
    """``values`` are those of the kept rows, and ``details`` any other fields of `Response`."""
    name = details.pop("name", None) or _response_name(model)
    return Response(
        np.asarray(values, dtype=float),
        name,
        row_labels(model, keep),
        frame_of(model),
        dropped=getattr(model.data, "missing_row_idx", ()),
        kept=keep,
        **details,
    )


def _response_name(model: Any) -> str:
    given = model.data.orig_endog
    if type(given) is pd.DataFrame and type(name := given.columns.values[0]) is str:
        return name  # statsmodels takes several times as long to say so
    names = model.endog_names
    return names if isinstance(names, str) else str(names[0])


def split_levels(names: Sequence[object]) -> tuple[str, list[str]]:
    """A formula names a categorical response's columns "y[a]" and "y[b]": y, and the levels."""
    texts = [str(name) for name in names]
    head = commonprefix(texts)
    head = head[: head.rfind("[") + 1] if "[" in head else ""
    if not head or not all(text.endswith("]") for text in texts):
        return "", texts
    return head[:-1], [text[len(head) : -1] for text in texts]


def modelled_outcome(model: Any) -> dict[str, str]:
    """A binomial GLM of a bool or text response models its first level."""
    name, levels = split_levels(model.endog_names) if model.data.endog.ndim > 1 else ("", [])
    return {"name": name, "outcome": levels[0]} if name else {}


def reported_convergence(result: Any) -> bool:
    report = getattr(result, "mle_retvals", None) or {}
    return bool(np.all(report.get("converged", getattr(result, "converged", False))))
