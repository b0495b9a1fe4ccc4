"""Generalised variance inflation factors (Fox and Monette 1992)."""

from __future__ import annotations

from itertools import compress

import numpy as np

from ..adapters import read
from ..errors import AicReportError, listing, naming
from ..kernels import Array
from ..kernels.least_squares import basis_of
from ..model.fit import Fit, estimates_of
from ..model.labels import LabelsLike
from ..model.terms import Role
from ..refit.batched import BatchRefitter
from ..selection.blocks import Holdings
from ..selection.candidates import Models, sole
from ..selection.grouped import for_each_group
from .pairs import table_of_one
from .results.vif import VarianceInflation


@for_each_group
def vif(fit: Models, *, labels: LabelsLike | None = None) -> VarianceInflation:
    """Measure how much each term's variance is inflated by its correlation with the others.

    A factor or spline gets one value, which does not depend on its coding. Each equation of a
    model with several is taken by itself. Robust covariances are not used. Interactions are left
    out, as their correlation with their own predictors depends only on where those are zero.

    Parameters
    ----------
    fit : fitted result
        Usually the global model.
    labels : dict, optional
        As in `aictab`.

    Returns
    -------
    VarianceInflation

    References
    ----------
    Fox and Monette (1992), doi:10.1080/01621459.1992.10475190.

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models({"all": "y ~ x1 + x2 + x3 + x4"}, ar.datasets.cement())
    >>> ar.vif(fits["all"]).to_frame()["vif"].round(1).tolist()
    [38.5, 254.4, 46.9, 282.5]
    """
    model = read(sole(fit))
    name = model.label or type(fit).__name__
    with naming(name):
        used, given = _estimable(model), estimates_of(model).columns
    refitter, root = model.refitter, estimates_of(model).root
    if isinstance(refitter, BatchRefitter) and refitter.searchable:
        root = refitter.solution.root[0]  # which is the model's, whatever covariance was asked for
    columns, root = [given[at] for at in used], root[used]
    every = Holdings(columns, np.ones((1, len(columns)), bool)).spans()
    spans = [span for span in every if not columns[span[0]].is_intercept]
    products = [
        slot
        for slot, column in enumerate(columns)
        if any(columns[span[0]].term.is_margin_of(column.term) for span in spans)
    ]
    if products:  # the covariance given their coefficients is that of the model without them
        basis = basis_of(root[products].T)
        root, spans = root - root @ basis @ basis.T, [s for s in spans if s[0] not in products]
    terms, values = [columns[span[0]].term for span in spans], []
    for term, span in zip(terms, spans, strict=True):
        beside = [s for t, s in zip(terms, spans, strict=True) if t.equation == term.equation]
        rest = [at for other in beside if other is not span for at in other]
        values.append(_volume(root[span]) + _volume(root[rest]) - _volume(root[span + rest]))
    parent, df = table_of_one(name, model, labels), np.array([len(span) for span in spans])
    return VarianceInflation(parent, terms, np.exp(values), df, bool(products))


def _estimable(fit: Fit) -> list[int]:
    """The coefficients that have a VIF. A zero part or dispersion that has vanished has none."""
    estimates = estimates_of(fit)
    if all(column.is_intercept for column in estimates.columns):
        raise AicReportError("it has no terms. Pass the global model.")
    if any(column.values is None for column in estimates.columns):
        raise AicReportError("its predictors are not known. Pass a fitted regression.")
    unknown = np.isnan(estimates.coefficients) | ~(estimates.se[: len(estimates.columns)] > 0)
    columns = estimates.columns
    vanished = {
        column.term.equation
        for column in compress(columns, unknown)
        if column.is_intercept and column.term.equation.role in (Role.ZERO, Role.DISPERSION)
    }
    used = [not (c.is_empty or c.term.equation in vanished) for c in columns]
    if names := [column.name for column in compress(columns, unknown & used)]:
        raise AicReportError(
            f"{listing(names)} cannot be estimated, owing to exact collinearity, separation or a "
            "constraint, so the VIFs are infinite. Drop the redundant term."
        )
    return np.flatnonzero(used).tolist()


def _volume(root: Array) -> float:
    """The log-determinant of the correlation matrix of these rows."""
    unit = root / np.linalg.norm(root, axis=1, keepdims=True)
    return 2 * np.log(np.linalg.svd(unit, compute_uv=False)).sum() if len(root) else 0.0
