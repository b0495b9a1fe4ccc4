"""Model-averaged predictions and differences."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import AicReportError
from ..kernels import Array
from ..model.protocols import Shift
from ..model.spec import Ratio, Zeros
from ..model.terms import Role
from ..selection.candidates import Models
from ..selection.grouped import for_each_group
from ..selection.rank import as_table
from .grid import Axes, Rows
from .moments import DEFAULT_INTERVAL, Intervals
from .quantities import Quantities, differences, part_named, scale_named
from .ratios import ratio_in
from .request import Request
from .results.predictions import AveragedPredictions


@for_each_group
def modavg_pred(
    table: Models,
    newdata: Rows = None,
    *,
    along: Axes = None,
    by: Axes = None,
    times: float | Iterable[float] | None = None,
    scale: str = "response",
    part: str = "mean",
    level: float = 0.95,
    interval: str = DEFAULT_INTERVAL,
    offset: Shift = None,
    exposure: Shift = None,
) -> AveragedPredictions:
    """Average the models' predictions.

    Parameters
    ----------
    table : SelectionTable, or whatever `aictab` takes
    newdata : pandas.DataFrame, dict or int, optional
        The rows to predict. For time series, a number of steps, or the regressors' future values.
        With ``along`` or ``by``, the values at which to hold other variables.
    along, by : str, list of str, or dict of str to values, optional
        Predict on a grid. A factor takes every level. A number takes 50 points over its range in
        ``along``, evenly spaced in its logarithm if it spans decades, and its quartiles in
        ``by``. Other numbers are held at their means, and other factors at their first levels.
        What cannot be estimated, such as an empty cell, is left out with a note.
    times : float or list of float, optional
        For survival models, predict the probability of surviving to each of these.
    scale : {"response", "link", "original"}, default "response"
        Beside a zero part, the link scale is that of the count part. "original" undoes a
        transformation in the formula, such as ``log(y)``, and so gives a median.
    part : {"mean", "zero", "dispersion", "detection"}, default "mean"
        What to predict: the response, the probability of an extra zero, the family's dispersion
        parameter, or the probability of detection.
    level, interval
        As in `modavg`. Intervals stay within the range of the response.
    offset, exposure : str or array, optional
        A column of ``newdata``, or values. By default, the column that the models were fitted
        with or, on a grid, its mean.

    Returns
    -------
    AveragedPredictions
        Mixed models predict for a typical group. Multinomial and ordered models give a row
        for each category.

    Examples
    --------
    >>> import aicreport as ar
    >>> cement = ar.datasets.cement()
    >>> fits = ar.fit_models(["y ~ x1 + x2", "y ~ x1 + x4"], cement)
    >>> ar.modavg_pred(fits, cement.head(1), interval="wald").to_frame().round(1)
       estimate   se  lower  upper
    0      79.5  1.9   75.8   83.2
    """
    request = Request.of(as_table(table), newdata, along, by)
    quantities = Quantities(
        rows=request.frame, scale=scale_named(scale), part=part_named(part), times=_times(times),
        offset=offset, exposure=exposure, typical=request.is_grid, strict=not request.is_grid,
    )  # fmt: skip
    return request.predicted(quantities, Intervals.of(level, interval))


@for_each_group
def modavg_effect(
    table: Models,
    newdata: Rows = None,
    *,
    along: Axes = None,
    by: Axes = None,
    reference: Mapping[str, Hashable] | Hashable | pd.DataFrame | None = None,
    exponentiate: bool = False,
    scale: str = "response",
    part: str = "mean",
    level: float = 0.95,
    interval: str = DEFAULT_INTERVAL,
    offset: Shift = None,
    exposure: Shift = None,
) -> AveragedPredictions:
    """Average a difference between predictions, or their ratio.

    With two rows, it is the first less the second; otherwise each row less the reference.
    Each model's standard error allows for the covariance of its two predictions.

    Parameters
    ----------
    table, newdata, along, by, scale, part, level, interval, offset, exposure
        As in `modavg_pred`.
    reference : dict, one row of a frame, or a value of ``along``, optional
        Each row is compared with itself at these values. On a grid, the default is the mean of
        ``along``, or the first value of a factor, an indicator or ``by``.
    exponentiate : bool, default False
        Average differences on the link scale, and give them as odds, rate or hazard ratios.
        Beside a zero part they are ratios of the overall mean, unless ``scale="link"``.

    Returns
    -------
    AveragedPredictions

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["bwt ~ 1", "bwt ~ smoke"], ar.datasets.birthwt())
    >>> ar.modavg_effect(fits, {"smoke": [1, 0]}).to_frame()["estimate"].round().tolist()
    [-261.0]
    """
    request = Request.of(as_table(table), newdata, along, by)
    frame, baseline = request.compared(reference)
    chosen, role, ratio, logged = scale_named(scale), part_named(part), None, False
    if exponentiate and chosen == "original":
        ratio, logged = Ratio.PLAIN, True
    elif exponentiate:
        ratio = ratio_in(request.table, role)
        # The mean of a model with a zero part is not a function of one linear predictor.
        zeros = any(fit.spec.zeros is not Zeros.ORDINARY for fit in request.variables.fits)
        logged = zeros and role is Role.MEAN and chosen == "response"
        chosen = "response" if logged else "link"
    both, rows = pd.concat([frame, baseline]), np.arange(len(frame))
    offset, exposure = (
        np.tile(s, 2) if np.size(s) * 2 == len(both) > 2 else s  # type: ignore[arg-type]
        for s in (offset, exposure)
    )
    quantities = Quantities(
        rows=both, scale=chosen, part=role, logged=logged, offset=offset, exposure=exposure,
        weights=differences(rows, rows + len(frame), len(both)), strict=not request.is_grid,
        typical=request.is_grid or exponentiate,  # an offset cancels in a ratio
    )  # fmt: skip
    result = replace(request, frame=frame).predicted(
        quantities, Intervals.of(level, interval), baseline
    )
    values = result.values.exponentiated() if ratio else result.values
    return replace(result, values=values, ratio=ratio, topic="effect")


def _times(times: float | Iterable[float] | None) -> Array | None:
    if times is None:
        return None
    values = pd.to_numeric(pd.Series(times), errors="coerce").to_numpy(dtype=float)
    if not len(values) or not np.isfinite(values).all():
        raise AicReportError("times must be one or more finite numbers.")
    return values
