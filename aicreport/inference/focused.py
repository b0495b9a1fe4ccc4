"""The focused information criterion."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from ..averaging.grid import Rows, as_frame
from ..errors import AicReportError, IncomparableModelsError, UnsupportedModelError, naming
from ..kernels import Array
from ..kernels.differences import slopes_along
from ..kernels.glm import Glm
from ..kernels.least_squares import factored
from ..kernels.linear_subsets import SubsetSolver
from ..model.estimates import Estimates, square_root
from ..model.fit import Fit, required
from ..model.names import chosen_columns
from ..model.protocols import NewData
from ..model.terms import Column
from ..refit.batched import BatchRefitter
from ..selection.candidates import Models
from ..selection.grouped import for_each_group
from ..selection.models import ModelSet
from ..selection.rank import aictab
from ..selection.table import SelectionTable
from .results.focused import Focus, FocusedTable

MOST_MODELS = 100_000
OfCoefficients = Callable[[Array], Array]  # takes a row for each model


@for_each_group
def fictab(models: Models, focus: str | Callable[[pd.Series], float] | Rows) -> FocusedTable:
    """Rank linear models or GLMs by how precisely they estimate one quantity.

    Parameters
    ----------
    models : SelectionTable, or whatever `aictab` takes
        One of them, the wide model, must hold every coefficient of the others.
    focus : str, dict, pandas.DataFrame or callable
        A coefficient's name; one row of new data, for its mean response; or a function of a
        Series of the wide model's coefficients, which are 0 where a model lacks them.

    Returns
    -------
    FocusedTable

    References
    ----------
    Claeskens and Hjort (2003), Journal of the American Statistical Association 98:900-916.

    Examples
    --------
    >>> import aicreport as ar
    >>> formulas = {"smoke": "bwt ~ smoke", "wide": "bwt ~ smoke + race"}
    >>> fits = ar.fit_models(formulas, ar.datasets.birthwt())
    >>> ar.fictab(fits, "smoke").best
    'wide'
    """
    table = models if isinstance(models, SelectionTable) else aictab(models, criterion="AIC")
    if len(table) > MOST_MODELS:
        raise AicReportError(f"fictab takes at most {MOST_MODELS:,} models. Narrow the search.")
    model_set, at = table.ranking.models, np.sort(table.positions)
    widest, wide, own, nested = _wide_model(model_set, at)
    kind, column, function = _focus_function(focus, wide, own)
    used = np.array([not each.is_empty for each in own.columns])  # an unused level has no effect
    beta, root = np.where(used, own.coefficients, 0), own.root[: len(used)][used]
    root = root * (1 if own.inflated else table.ranking.inflation) ** 0.5
    sizes = np.linalg.norm(root, axis=1)
    moves = sizes[:, None] * np.eye(len(used))[used]
    gradient = slopes_along(lambda moved: function(moved[None])[0], beta, moves) / sizes
    blocks = model_set.coefficient_blocks(at, _as_held(model_set, at, own))
    values = {
        "K": table.ranking.scores["K"][at],
        "estimate": function(np.where(used, np.vstack([block.estimate for block in blocks]), 0)),
    } | _errors(beta[used], root, gradient, nested[:, used], wide.nobs)
    if not all(np.isfinite(each).all() for each in values.values()) or not gradient.any():
        raise AicReportError(
            "The focus must be a finite number for every model, and must depend on the "
            "coefficients. Check it where a coefficient is 0."
        )
    order = np.argsort(values["rmse"], kind="stable")
    ordered, names = (
        {name: each[order] for name, each in values.items()},
        model_set.names(at[order]),
    )
    return FocusedTable(table, names, ordered, kind, column, model_set.name(widest), [wide])


def _as_held(models: ModelSet, at: Array, wide: Estimates) -> list[Column]:
    """The set's own columns, in the wide model's order."""
    held = {column.key: column for column in models.holdings(at).columns}
    return [held[column.key] for column in wide.columns]


def _wide_model(models: ModelSet, at: Array) -> tuple[int, Fit, Estimates, Array]:
    """Its position, fit and estimates, and which of its columns each model holds."""
    columns, held = models.holdings(at)
    widest = int(at[held.sum(1).argmax()])
    wide = models.fit(widest)
    refitter, own = wide.refitter, wide.estimates
    is_glm = isinstance(refitter, BatchRefitter) and isinstance(refitter.objective, Glm)
    if not (is_glm and refitter and refitter.searchable and own) or _is_aliased(own):
        with naming(models.name(widest)):
            raise UnsupportedModelError(
                "FIC needs an unconstrained linear model or GLM whose coefficients can all be "
                "estimated. Simplify it, or use aictab."
            )
    slots = {column.key: slot for slot, column in enumerate(columns)}
    nested = held[:, [slots[column.key] for column in own.columns]]
    if (
        nested.sum() < held.sum()
        or len(set(models.parameters(at)[0])) > 1
        or models.ambiguities(at)
    ):
        raise IncomparableModelsError(
            f"The widest model, {models.name(widest)!r}, does not contain all the others with "
            "the same family, link, response and coding. Add a model that holds every term."
        )
    return widest, wide, own, nested


def _is_aliased(own: Estimates) -> bool:
    return any(
        not own.columns[at].is_empty for at in np.flatnonzero(np.isnan(own.coefficients)).tolist()
    )


def _errors(
    beta: Array, root: Array, gradient: Array, nested: Array, nobs: float
) -> dict[str, Array]:
    """To first order, each submodel is a least-squares fit in the metric of the wide model."""
    whitening = np.linalg.inv(square_root(root))
    factor, lengths = factored(whitening, whitening @ beta)
    every = np.vstack([nested, nested.all(0), nested.any(0)])  # then the narrow and wide models
    found = SubsetSolver(factor, np.arange(len(lengths)), (gradient / lengths)[None]).solve(every)
    variance, (narrow, full) = found.variance[:-2, 0], found.variance[-2:, 0]
    shift = found.estimate[:-2, 0] - found.estimate[-1, 0]
    squared_bias = np.maximum(shift**2 - (full - variance), 0)
    return {
        "bias": np.sign(shift) * np.sqrt(squared_bias),
        "se": np.sqrt(variance),
        "rmse": np.sqrt(squared_bias + variance),
        "FIC": nobs * (squared_bias + variance - 2 * narrow + full),
    }


def _focus_function(
    focus: str | Callable[[pd.Series], float] | Rows, wide: Fit, own: Estimates
) -> tuple[Focus, Column | None, OfCoefficients]:
    if callable(focus):
        names = pd.Index([column.name for column in own.columns])

        def of_each(rows: Array) -> Array:
            return np.array([focus(pd.Series(row, names)) for row in rows], float).reshape(
                len(rows)
            )

        return Focus.FUNCTION, None, of_each
    if isinstance(focus, str):
        slot, *others = chosen_columns(own.columns, focus)
        if others:
            raise AicReportError(f"{focus!r} has several coefficients. Name one as the focus.")
        return Focus.COEFFICIENT, own.columns[slot], lambda rows: rows[:, slot]
    new, predictor = NewData(as_frame(focus)), required(wide.predictor, "predictions", "")
    if len(new.frame) != 1:
        raise AicReportError(f"A focus is one row of new data, not {len(new.frame)}.")
    return Focus.MEAN, None, lambda rows: predictor.predict(new, rows).estimate[:, 0]
