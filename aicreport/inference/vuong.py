"""Vuong's tests for models that are not nested."""

from __future__ import annotations

import math

import numpy as np

from .. import families
from ..errors import AicReportError, IncomparableModelsError, UnsupportedModelError, naming
from ..model.labels import LabelsLike
from ..model.spec import Form
from ..selection.candidates import Models
from ..selection.criteria import CRITERIA
from ..selection.grouped import for_each_group
from ..selection.penalties import pointwise, row_counts
from .nesting import Nesting, nesting
from .pairs import read_pair
from .results.vuong import Vuong

ALIKE = 1e-12  # the mean squared difference in log-likelihood between two maxima of one model


@for_each_group
def vuong(*models: Models, labels: LabelsLike | None = None) -> Vuong:
    """Test which of two non-nested models is closer to the data.

    Parameters
    ----------
    *models
        Two fitted results with independent rows, or one dict of two.
    labels : dict, optional
        As in `aictab`.

    Returns
    -------
    Vuong

    References
    ----------
    Vuong (1989), doi:10.2307/1912557.

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["y ~ x1 + x2", "y ~ x3 + x4"], ar.datasets.cement())
    >>> ar.vuong(fits).statistic > 0
    True
    """
    pair = read_pair(models, labels)
    (first, second), comparison = pair.names, pair.comparison
    if Nesting.INSIDE in (nesting(pair), nesting(pair.reversed())):
        raise IncomparableModelsError(f"Models {first!r} and {second!r} are nested. Use lrtest.")
    if comparison.unpaired:
        raise AicReportError(
            f"The rows of models {first!r} and {second!r} cannot be paired. Use fit_models."
        )
    rows = []
    for at, (name, fit) in enumerate(zip(pair.names, pair.fits, strict=True)):
        with naming(name):
            if fit.spec.family is families.ASYMMETRIC_LAPLACE or fit.spec.form is Form.ADDITIVE:
                raise UnsupportedModelError(
                    "Vuong's tests need a smooth, unpenalised likelihood. Use aictab."
                )
            own = pointwise(fit)[comparison.orders.get(at, slice(None))]
        rows.append(comparison.on_one_scale(at, own))
    gaps, counts = rows[0] - rows[1], row_counts(pair.fits[0], len(rows[0]))
    nobs, total = counts.sum(), counts @ gaps
    squares = counts @ (gaps - total / nobs) ** 2
    if squares < ALIKE * nobs:
        raise AicReportError(
            f"Models {first!r} and {second!r} fit every row alike, so there is nothing to test. "
            "Keep the simpler one."
        )
    k = np.array([fit.k for fit in pair.fits])
    penalties = {name: CRITERIA[name](0.0, k, nobs) @ [0.5, -0.5] for name in ("AIC", "BIC")}
    spread = math.sqrt(squares * nobs / (nobs - 1))
    statistics = {
        name: float((total - cost) / spread) for name, cost in ({"none": 0} | penalties).items()
    }
    return Vuong(pair, statistics, float(squares))
