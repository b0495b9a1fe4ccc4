"""ictab: a table from criterion values alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..adapters.frames import values_from_frame
from ..errors import UnsupportedModelError, folded
from ..kernels import Array
from ..model.fit import Fit
from .candidates import require_names
from .comparability import Comparison
from .criteria import AKAIKE, CRITERIA, QUASI, Criterion
from .models import ModelSet
from .ranking import Ranking
from .table import SelectionTable

# Log densities, for which higher is better, and what minus twice each is called.
LOG_DENSITIES = {"elpdloo": "LOO", "elpdwaic": "WAIC", "elpd": "IC", "elpdkfold": "K-fold IC"}
TAKEN = ("model", "delta", "weight", "cum_weight", "rel_likelihood", "support", "")


def ictab(
    values: Mapping[str, float] | Sequence[float] | pd.Series | pd.DataFrame,
    *,
    criterion: str = "IC",
) -> SelectionTable:
    """Rank models from their criterion values alone.

    Parameters
    ----------
    values : dict, list, pandas.Series or pandas.DataFrame
        Values on the deviance scale, so that lower is better. A DataFrame has a column of
        names and a column of values.
    criterion : str, default "IC"
        What the values are called. A Series or DataFrame supplies this itself. Values called
        "elpd", "elpd_loo", "elpd_waic" or "elpd_kfold" are multiplied by -2.

    Returns
    -------
    SelectionTable

    Examples
    --------
    >>> import aicreport as ar
    >>> ar.ictab({"simple": 104.2, "rich": 101.0}, criterion="WAIC").value("weight")
    '0.83'
    """
    header, pairs = values_from_frame(_as_frame(values), criterion)
    names, scores = [name for name, _ in pairs], np.array([value for _, value in pairs])
    require_names(names)
    typed = str(header if criterion == "IC" else criterion).strip()
    if density := LOG_DENSITIES.get(folded(typed)):
        typed, scores = density, -2 * scores
    elif folded(header) in LOG_DENSITIES:
        scores = -2 * scores
    name = next((known for known in (*CRITERIA, *QUASI) if folded(known) == folded(typed)), typed)
    name = "IC" if name in TAKEN else name
    weight = AKAIKE if name.removeprefix("Q") in ("AIC", "AICc") else "model weight"
    models = ValuesOnly(names, [], Comparison())
    return SelectionTable(Ranking(Criterion(name, name, weight=weight), models, {"value": scores}))


def _as_frame(values: object) -> pd.DataFrame:
    if isinstance(values, pd.DataFrame):
        return values
    frame = pd.Series(values, dtype=object).to_frame(getattr(values, "name", None) or "IC")
    if isinstance(frame.index, pd.RangeIndex):
        return frame
    return frame.rename(index=str).rename_axis("name").reset_index()


class ValuesOnly(ModelSet):
    def fit(self, position: int) -> Fit:
        raise UnsupportedModelError(
            "ictab has only criterion values, not fitted models. Pass the models to aictab."
        )

    def parameters(self, at: Array) -> tuple[Array, Array]:
        return np.zeros(len(at), int), np.zeros((len(at), 0), bool)
