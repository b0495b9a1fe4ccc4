"""Ways of grouping a factor's levels, in place of multiple comparisons."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..adapters import as_fit
from ..averaging.predictions import modavg_pred
from ..averaging.results.predictions import AveragedPredictions
from ..errors import AicReportError, UnsupportedModelError, naming
from ..kernels import Array
from ..kernels.least_squares import basis_of
from ..model.estimates import Estimates
from ..model.fit import Fit, required
from ..model.labels import LabelsLike
from ..model.names import chosen_columns
from ..model.spec import Link
from ..model.terms import SHARED, Column, Part, Role, Term
from ..selection.adjustments import by_ml
from ..selection.candidates import Models, sole
from ..selection.criteria import Formula
from ..selection.facts import GroupingPlan, Search
from ..selection.rank import aictab
from ..selection.rows import response_of
from .results.groups import Groupings

MOST_LEVELS = 12


def mult_comp(
    result: Models,
    factor: str,
    *,
    criterion: str | Formula = "AICc",
    c_hat: float = 1.0,
    level: float = 0.95,
    labels: LabelsLike | None = None,
) -> Groupings:
    """Rank the ways of pooling a factor's levels, and average the levels' means over them.

    The levels are put in order of their fitted means, and only neighbours are pooled.

    Parameters
    ----------
    result : fitted result
        A formula fit that holds the factor, outside any interaction.
    factor : str
        The factor's term. It may have up to 12 levels.
    criterion, c_hat, labels
        As in `aictab`.
    level : float, default 0.95
        The confidence level for the means.

    Returns
    -------
    Groupings
        A `SelectionTable` with ``means``, at the mean of every other column of the design.

    Examples
    --------
    >>> import aicreport as ar
    >>> import statsmodels.formula.api as smf
    >>> ar.mult_comp(smf.ols("bwt ~ race", ar.datasets.birthwt()).fit(), "race").best
    '{black, other} {white}'
    """
    fit = as_fit(sole(result))
    fit = by_ml(fit.label, fit)
    with naming(fit.label):
        main = _main_columns(fit)
        slots = chosen_columns(main, factor)
        names, codes = _levels(fit, main, slots)
    term, others = main[slots[0]].term, _without(main, slots)
    # A cut before a level adds a step there, so coarser groupings nest in finer ones.
    steps = [_plain(f"step to {name}", 1.0 * (codes > at)) for at, name in enumerate(names[1:])]
    fits = {}
    for cuts in itertools.product([False, True], repeat=len(steps)):
        groups = np.split(np.array(names, object), np.flatnonzero(cuts) + 1)
        name = " ".join(f"{{{', '.join(group)}}}" for group in groups)
        with naming(name):
            columns = [*others, *itertools.compress(steps, cuts)]
            refit = fit.submodels.regrouped(columns) if fit.submodels else None
            fits[name] = required(refit, "refit with pooled levels", "Fit each, and use aictab.")
            fits[name].origin = fit.origin and replace(fit.origin, offsets=())
    ranking = aictab(fits, criterion=criterion, c_hat=c_hat, labels=labels).ranking
    ranking.search = Search(GroupingPlan(term), len(fits))
    table = Groupings(ranking)
    table.factor, table.adjusted = term, len(others) > 1
    table.means = _means(table, steps, names, level)
    return table


def _estimates(fit: Fit) -> Estimates:
    assert fit.estimates
    return fit.estimates


def _main_columns(fit: Fit) -> list[Column]:
    free = fit.submodels and fit.structure and fit.structure.constrained is None
    if not (free and fit.estimates) or fit.spec.categorical or fit.spec.counts_events:
        raise UnsupportedModelError(
            "mult_comp needs an unconstrained formula fit of a mean response, by maximum "
            "likelihood. Refit it with a formula."
        )
    return [column for column in fit.estimates.columns if column.term.equation == Part()]


def _matrix(columns: Sequence[Column]) -> Array:
    return np.column_stack([column.values for column in columns if column.values is not None])


def _plain(name: str, values: Array | None) -> Column:
    return Column(name, Term.named(name), values)


def _without(columns: list[Column], slots: list[int]) -> list[Column]:
    """The other columns, with an intercept if the factor stood in for it."""
    others = [column for at, column in enumerate(columns) if at not in slots]
    intercept = Column("Intercept", Term(), np.ones(len(_matrix(columns))))
    rank = basis_of(_matrix(others)).shape[1] if others else 0
    return (
        others if basis_of(_matrix([*others, intercept])).shape[1] == rank else [intercept, *others]
    )


def _levels(fit: Fit, columns: list[Column], slots: list[int]) -> tuple[list[str], Array]:
    """The names of the factor's levels in order of their fitted means, and each row's level."""
    term, own = columns[slots[0]].term, [columns[at] for at in slots]
    if len(term.factors) != 1 or any(term.is_margin_of(other.term) for other in columns):
        raise AicReportError(
            f"{term.name!r} is, or is in, an interaction. Make one factor of its combinations."
        )
    patterns, codes = np.unique(_matrix(own), axis=0, return_inverse=True)
    spanned = basis_of(np.column_stack([np.ones(len(patterns)), patterns])).shape[1]
    if not 2 <= len(patterns) <= MOST_LEVELS or spanned < len(patterns):
        raise AicReportError(
            f"{term.name!r} must be a factor with 2 to {MOST_LEVELS} levels. Write "
            f"C({term.name}) in the formula, or pool some levels."
        )
    effects = patterns @ _estimates(fit).parameters[slots]
    falling = fit.spec.link in (Link.INVERSE, Link.INVERSE_SQUARE)
    order = np.argsort(-effects if falling else effects, kind="stable")
    codes = np.argsort(order)[codes.ravel()]
    return _level_names(fit, term, codes), codes


def _level_names(fit: Fit, term: Term, codes: Array) -> list[str]:
    variable = term.factors[0].variable
    cells = response_of(fit).column(variable) if variable else None
    # The user may have dropped rows since the fit.
    seen = None if cells is None else cells.groupby(codes).agg(["first", "nunique"])
    if seen is None or (seen["nunique"] != 1).any():
        raise AicReportError(
            f"{term.name!r} is computed in the formula, or its column has changed since the fit. "
            "Make it a column of the data, and refit."
        )
    levels = {level: level for level in term.factors[0].levels}  # so that 1.0 is the level 1
    return [str(levels.get(value, value)) for value in seen["first"]]


def _means(
    table: Groupings, steps: list[Column], names: list[str], level: float
) -> AveragedPredictions:
    fit, factor = table.ranking.models.fit(0), table.factor.name
    new = pd.DataFrame(np.tri(len(names), len(steps), -1), names, [step.name for step in steps])
    for column in _estimates(fit).columns:
        part = column.term.equation
        if column.values is not None and (
            part == Part() or part.role not in (*SHARED, Role.DETECTION)
        ):
            name = column.name.removeprefix(part.prefix)
            new[name] = np.average(column.values, weights=response_of(fit).counts)
    shifted = _estimates(fit).offset is not None
    means = modavg_pred(
        table, new, level=level, offset=0.0 if shifted else None, exposure=1.0 if shifted else None
    )
    settings, index = pd.DataFrame({factor: names}), pd.Index(names, name=factor)
    return replace(means, topic="means", settings=settings, held={}, index=index)
