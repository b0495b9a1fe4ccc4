"""The top models' coefficients, side by side."""

from __future__ import annotations

import numpy as np

from ..adapters.distributions import DistributionFit
from ..errors import whole
from ..selection.candidates import Models
from ..selection.grouped import for_each_group
from ..selection.rank import as_table
from .results.parameters import DistributionParameters
from .results.side_by_side import MOST_MODELS, SideBySide


@for_each_group
def coef_table(table: Models, *, top: int = 4) -> SideBySide:
    """Set the best models' coefficients side by side, above their K, criterion, Δ and weight.

    For fitted distributions, the rows are their estimated parameters.

    Parameters
    ----------
    table : SelectionTable, or whatever `aictab` takes
    top : int, default 4
        How many models to show, up to 12.

    Returns
    -------
    SideBySide

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models({"a": "y ~ x1 + x2", "b": "y ~ x1 + x4"}, ar.datasets.cement())
    >>> ar.coef_table(fits).to_frame().loc["x1"].round(2).to_dict()
    {'a': 1.47, 'b': 1.44}
    """
    table = as_table(table)
    models, at = table.ranking.models, table.positions[: whole("top", top, 1, MOST_MODELS)]
    fits = [fit for fit in models.examples(at) if isinstance(fit, DistributionFit)]
    if len(fits) == len(at):
        return DistributionParameters.of(table, fits)
    columns, held = models.holdings(at)
    blocks = list(models.coefficient_blocks(at, columns))
    estimate = np.where(held, np.vstack([block.estimate for block in blocks]), np.nan)
    variance = np.vstack([block.variance_under(table.ranking.inflation) for block in blocks])
    se = np.sqrt(np.where(np.isnan(estimate), np.nan, variance))
    reasons = list(dict.fromkeys(models.ambiguities(at).values()))
    return SideBySide(table, columns, held, estimate, se, reasons)
