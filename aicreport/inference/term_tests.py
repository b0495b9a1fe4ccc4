"""Type II tests: each term after all the others, except those that contain it."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..adapters import read
from ..errors import AicReportError, UnsupportedModelError, choose, naming, number
from ..kernels import Array
from ..kernels.glm import Glm
from ..kernels.least_squares import basis_of
from ..model.fit import Fit, estimates_of
from ..model.labels import LabelsLike
from ..model.pivots import DfMethod
from ..model.spec import Likelihood
from ..model.terms import SHARED, Part, Role, Term
from ..refit.batched import BatchRefitter
from ..refit.robust import is_robust
from ..selection.adjustments import by_ml
from ..selection.candidates import Models, sole
from ..selection.grouped import for_each_group
from ..selection.table import SelectionTable
from .pairs import table_of_one
from .results.term_tests import TermTests, TestKind
from .wald import Statistic, added_directions, design_of, wald_test

TESTS = {"F": TestKind.F, "LR": TestKind.LIKELIHOOD_RATIO, "Wald": TestKind.WALD}


class TestedTerm(NamedTuple):
    """Positions among a model's coefficients."""

    term: Term
    tested: list[int]
    containing: list[int]  # of the interactions that the term is part of


@for_each_group
def term_tests(
    fit: Models,
    *,
    test: str | None = None,
    c_hat: float = 1.0,
    labels: LabelsLike | None = None,
) -> TermTests:
    """Test each term of one model, after all the others except the interactions that contain it.

    These are Type II tests, which do not depend on the order or the coding of the terms.

    Parameters
    ----------
    fit : fitted result
    test : {"F", "LR", "Wald"}, optional
        By default, F for linear and mixed models, and with a robust covariance, which it uses;
        otherwise likelihood ratios. F has the degrees of freedom of the default intervals. Wald's
        χ² has none, and is what car gives for a mixed model.
    c_hat : float, default 1
        Overdispersion of a Poisson or binomial model, which the statistics are divided by.
    labels : dict, optional
        As in `aictab`.

    Returns
    -------
    TermTests

    Examples
    --------
    >>> import aicreport as ar
    >>> fit = ar.fit_models(["bwt ~ race + smoke"], ar.datasets.birthwt())
    >>> ar.term_tests(fit).to_frame()["df"].to_dict()
    {'race': 2.0, 'smoke': 1.0}
    """
    if isinstance(fit, SelectionTable):
        raise AicReportError("term_tests takes one fit. Pass the global model, or table[name].")
    model, c_hat = read(sole(fit)), max(number("c_hat", c_hat, 0), 1.0)
    name = model.label or type(fit).__name__
    with naming(name):
        if c_hat > 1 and (not model.spec.takes_c_hat or estimates_of(model).inflated):
            raise UnsupportedModelError("it allows for overdispersion already. Leave c_hat out.")
        terms = _terms(model)
        kind = _default_kind(model) if test is None else TESTS[choose("test", test, TESTS)]
        if kind is TestKind.LIKELIHOOD_RATIO:
            model = by_ml(name, model) if model.spec.likelihood is Likelihood.RESTRICTED else model
        statistics = _statistics(model, terms, kind)
    return TermTests(
        table_of_one(name, model, labels),
        model,
        [columns.term for columns in terms],
        [statistic._replace(value=statistic.value / c_hat) for statistic in statistics],
        kind,
        c_hat,
    )


def _terms(fit: Fit) -> list[TestedTerm]:
    """A term of a multinomial model is tested in all of its equations at once."""
    slots = defaultdict(list)
    for slot, column in enumerate(estimates_of(fit).columns):
        term = column.term
        if term.equation.role is Role.CATEGORY:
            term = replace(term, equation=Part())
        if term.factors and (column.searched or term.equation.role in SHARED):
            slots[term].append(slot)
    if not slots:
        raise AicReportError("it has no terms to test. Pass a model with predictors.")
    equations = list(dict.fromkeys(term.equation for term in slots))
    return [
        TestedTerm(term, slots[term], [s for t in slots if term.is_margin_of(t) for s in slots[t]])
        for term in sorted(slots, key=lambda t: (equations.index(t.equation), len(t.factors)))
    ]


def _default_kind(fit: Fit) -> TestKind:
    estimates = estimates_of(fit)
    exact = fit.spec.least_squares and math.isfinite(estimates.df)
    if exact or fit.random or estimates.df_method is DfMethod.SATTERTHWAITE:
        return TestKind.F
    if _has_likelihood_ratios(fit):
        return TestKind.LIKELIHOOD_RATIO
    return TestKind.WALD if estimates.df_method is DfMethod.NORMAL else TestKind.F


def _has_likelihood_ratios(fit: Fit) -> bool:
    searchable = fit.refitter is not None and fit.refitter.searchable
    return searchable and not (is_robust(fit) or estimates_of(fit).inflated)


def _statistics(fit: Fit, terms: list[TestedTerm], kind: TestKind) -> list[Statistic]:
    if kind is TestKind.LIKELIHOOD_RATIO:
        if not _has_likelihood_ratios(fit):
            raise UnsupportedModelError(
                "it has no likelihood ratios, as its covariance is not its likelihood's or its "
                "terms cannot be dropped. Leave test out."
            )
        return _likelihood_ratios(fit, terms)
    if kind is TestKind.F and _dispersed_glm(fit) and _has_likelihood_ratios(fit):
        df_resid = fit.nobs - fit.k + 1
        ratios = _likelihood_ratios(fit, terms)
        return [Statistic(value / (df or math.nan), df, df_resid) for value, df, _ in ratios]
    return [_wald(fit, columns, kind is TestKind.F) for columns in terms]


def _dispersed_glm(fit: Fit) -> Glm | None:
    """Its tests scale deviances by one dispersion, the whole model's, as R's do."""
    glm = fit.refitter.objective if isinstance(fit.refitter, BatchRefitter) else None
    return glm if isinstance(glm, Glm) and glm.n_extra else None


def _likelihood_ratios(fit: Fit, terms: list[TestedTerm]) -> list[Statistic]:
    assert fit.refitter
    estimates = estimates_of(fit)
    masks = np.ones((len(terms), 2, len(estimates.columns)), bool)
    for mask, (_, tested, containing) in zip(masks, terms, strict=True):
        mask[:, containing] = mask[1, tested] = False
    distinct, places = np.unique(masks.reshape(2 * len(terms), -1), axis=0, return_inverse=True)
    solutions, places = fit.refitter.fit(distinct), places.reshape(-1, 2)
    deviances = -2 * solutions.loglik
    if glm := _dispersed_glm(fit):
        dispersion = glm.pearson(glm.fitted(estimates.parameters)) / (fit.nobs - fit.k + 1)
        deviances = np.array([glm.deviance(glm.fitted(row)) for row in solutions.parameters])
        deviances = deviances / dispersion
    gains = np.maximum(np.diff(np.where(solutions.ranked, deviances, np.nan)[places])[:, 0], 0)
    dfs = -np.diff(solutions.k[places])[:, 0]
    return [
        Statistic(float(gain) if df else math.nan, float(df))
        for gain, df in zip(gains, dfs, strict=True)
    ]


def _wald(fit: Fit, columns: TestedTerm, corrected: bool) -> Statistic:
    estimates, (term, tested, containing) = estimates_of(fit), columns
    beside = [s for s, c in enumerate(estimates.columns) if c.term.equation == term.equation]
    design = design_of(fit, beside)
    if design is not None and fit.spec.implicit_intercept:
        design = design - design.mean(0)
    aliased = design is not None and basis_of(design).shape[1] < len(beside)
    by_reml = corrected and estimates.df_method is DfMethod.SATTERTHWAITE
    if design is not None and (aliased or (by_reml and containing)):
        hypothesis = np.zeros((len(tested), len(estimates.parameters)))
        others = ~np.isin(beside, tested + containing)
        rows = added_directions(design[:, np.isin(beside, tested)], design[:, others]) @ design
        hypothesis[: len(rows), beside] = np.where(others, 0, rows)
        return wald_test(fit, hypothesis[: len(rows)], corrected=corrected)
    if np.isnan(estimates.coefficients[tested + containing]).any():
        return Statistic(math.nan, len(tested))
    return wald_test(fit, _given(estimates.root, tested, containing), corrected=corrected)


def _given(root: Array, tested: list[int], containing: list[int]) -> Array:
    """The tested coefficients, less their regression on those of the containing terms."""
    hypothesis = np.eye(len(root))[tested]
    if containing and np.isfinite(root[tested + containing]).all():
        sizes = np.linalg.norm(root[containing], axis=1, keepdims=True)
        slopes = np.linalg.lstsq((root[containing] / sizes).T, root[tested].T, rcond=None)[0]
        hypothesis[:, containing] = -(slopes / sizes).T
    return hypothesis
