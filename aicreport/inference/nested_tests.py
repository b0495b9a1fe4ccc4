"""The likelihood-ratio and F tests."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from .. import families
from ..errors import (
    AicReportError,
    FailedFitError,
    IncomparableModelsError,
    UnsupportedModelError,
    naming,
)
from ..kernels import Array
from ..model.fit import Fit, estimates_of
from ..model.labels import LabelsLike
from ..model.notes import NOTABLE_GAIN
from ..model.terms import Part
from ..refit.robust import is_robust
from ..selection.candidates import Models
from ..selection.grouped import for_each_group
from .nesting import Nesting, edges, nesting
from .pairs import Pair, pair_in, read_models, read_pair
from .results.nested import NestedSequence, NestedTest
from .wald import added_directions, design_of, wald_test

MOST_IN_SEQUENCE = 100


def _nested(pair: Pair) -> tuple[Pair, float, Nesting]:
    """The smaller model first, twice the gain in log-likelihood, and how it is nested."""
    pair = pair.reversed() if pair.fits[0].k > pair.fits[1].k else pair
    verdict, (small, large) = nesting(pair), pair.names
    if verdict is Nesting.NONE:
        raise IncomparableModelsError(
            f"Model {small!r} is not nested in model {large!r}, as far as their terms and kinds "
            "show. Use vuong or aictab; or, if you know that it is, pass each as Fit(loglik=, "
            "k=, nobs=)."
        )
    gain = pair.loglik[1] - pair.loglik[0]
    if gain < -NOTABLE_GAIN:
        raise FailedFitError(
            f"Model {large!r} has a lower likelihood than the smaller model {small!r}, so it has "
            "not converged or they are not nested. Refit it from the smaller one's estimates."
        )
    return pair, 2 * max(float(gain), 0.0), verdict


@for_each_group
def lrtest(
    *models: Models, c_hat: float | None = None, labels: LabelsLike | None = None
) -> NestedTest | NestedSequence:
    """Test a model against a larger one that contains it, by their likelihood ratio.

    Of several models, each is tested against the next smaller.

    Parameters
    ----------
    *models
        Fitted results in any order, or one dict of them. Nesting is checked.
    c_hat : float, optional
        Overdispersion of Poisson or binomial models, which the statistic is divided by.
    labels : dict, optional
        As in `aictab`.

    Returns
    -------
    NestedTest
        Or, for more than two models, a `NestedSequence`, whose ``tests`` are those.

    Examples
    --------
    >>> import aicreport as ar
    >>> test = ar.lrtest(ar.fit_models(["y ~ x1 + x2", "y ~ x1 + x2 + x4"], ar.datasets.cement()))
    >>> round(test.statistic, 2), round(test.pvalue, 3), round(test.delta_aicc, 2)
    (2.45, 0.118, -3.13)
    """
    table = read_models(models, labels, c_hat)
    if len(table) <= 2:
        return _likelihood_ratio(pair_in(table))
    if len(table) > MOST_IN_SEQUENCE:
        raise AicReportError(
            f"lrtest takes at most {MOST_IN_SEQUENCE} nested models. Rank these with aictab."
        )
    held, order = table.ranking.models, np.argsort(table.ranking.scores["K"], kind="stable")
    named = [(held.name(position), held.fit(position)) for position in order.tolist()]
    tables = (read_models([dict(two)], labels, table.ranking.c_hat) for two in pairwise(named))
    return NestedSequence(table, [_likelihood_ratio(pair_in(two)) for two in tables])


def _likelihood_ratio(pair: Pair) -> NestedTest:
    from scipy.special import chdtrc

    for name, fit in zip(pair.names, pair.fits, strict=True):
        if is_robust(fit):
            raise UnsupportedModelError(
                f"Model {name!r} has a robust covariance, which a likelihood ratio would ignore. "
                "Use ftest, which takes it into account."
            )
    pair, ratio, verdict = _nested(pair)
    if pair.fits[0].spec.family is families.ASYMMETRIC_LAPLACE:
        raise UnsupportedModelError(
            f"Model {pair.names[0]!r}: the likelihood ratio of quantile regressions is not "
            "chi-squared. Compare them with aictab."
        )
    inflation, df = pair.table.ranking.inflation, pair.fits[1].k - pair.fits[0].k
    statistic = ratio / inflation
    pvalue = float(chdtrc(df, statistic))
    test = NestedTest(
        "likelihood_ratio", pair.table, pair.names, pair.fits, pair.loglik, statistic, pvalue,
        verdict, inflation,
    )  # fmt: skip
    if verdict is Nesting.BOUNDARY and edges(*pair.fits) == 1:
        fewer = float(chdtrc(df - 1, statistic)) if df > 1 else float(statistic == 0)
        test.pvalue_boundary = (pvalue + fewer) / 2
    return test


@for_each_group
def ftest(*models: Models, labels: LabelsLike | None = None) -> NestedTest:
    """Test a least-squares model against a larger one, by the extra sum of squares.

    Regressions of any family that have a robust covariance get Wald's F from that covariance.
    With clusters, its denominator has one degree of freedom fewer than there are clusters.

    Parameters
    ----------
    *models
        Two linear or lmfit results, two records from `Fit.from_rss`, or one dict of two.
    labels : dict, optional
        As in `aictab`.

    Returns
    -------
    NestedTest

    Examples
    --------
    >>> import aicreport as ar
    >>> line, curve = ar.Fit.from_rss(30, n_coef=2, nobs=23), ar.Fit.from_rss(20, n_coef=3, nobs=23)
    >>> round(ar.ftest(line, curve).statistic, 6)
    10.0
    """
    from scipy.special import fdtrc

    pair, ratio, verdict = _nested(read_pair(models, labels))
    if any(map(is_robust, pair.fits)):
        return _robust_test(pair, verdict)
    for name, fit in zip(pair.names, pair.fits, strict=True):
        if not fit.spec.least_squares or fit.nobs < fit.k:
            raise UnsupportedModelError(
                f"Model {name!r}: the F test needs a least-squares fit with residual degrees of "
                "freedom. Use lrtest, or give its sum of squares to Fit.from_rss."
            )
    test = NestedTest(
        "f_test", pair.table, pair.names, pair.fits, pair.loglik, math.nan, math.nan, verdict
    )
    # The likelihood ratio is n times the log of the ratio of the sums of squares.
    test.statistic = math.expm1(ratio / pair.fits[0].nobs) * test.df_resid / test.df
    test.pvalue = float(fdtrc(test.df, test.df_resid, test.statistic))
    return test


def _robust_test(pair: Pair, verdict: Nesting) -> NestedTest:
    """Wald's F for what the larger model adds, from that model's covariance."""
    (small, large), (small_name, name) = pair.fits, pair.names
    with naming(name):
        if not is_robust(large):
            raise UnsupportedModelError(
                f"it lacks the robust covariance of model {small_name!r}. Fit both with it."
            )
        if verdict is not Nesting.INSIDE or pair.comparison.unpaired or pair.comparison.orders:
            raise UnsupportedModelError(
                "a robust test needs models that differ only in their terms, and that were fitted "
                "to the rows in one order. Refit them so, or use term_tests."
            )
        hypothesis, null = _restrictions(small, large)
        statistic = wald_test(large, hypothesis, corrected=True, null=null)
        if math.isnan(statistic.value) or statistic.df != large.k - small.k:
            raise UnsupportedModelError(
                "its robust covariance cannot test all that it adds, as there are too few "
                "clusters or some of it is not a coefficient. Test fewer terms at a time."
            )
    return NestedTest(
        "f_test", pair.table, pair.names, pair.fits, pair.loglik, statistic.value,
        statistic.pvalue, verdict, robust_df=statistic.df_resid,
    )  # fmt: skip


def _restrictions(small: Fit, large: Fit) -> tuple[Array, Array]:
    """What the smaller model fixes of the larger one's parameters, and at which values."""
    inner, outer = estimates_of(small), estimates_of(large)
    hypotheses, nulls = [], []
    for part in dict.fromkeys(column.term.equation for column in outer.columns):
        kept, slots = (
            [slot for slot, column in enumerate(columns) if column.term.equation == part]
            for columns in (inner.columns, outer.columns)
        )
        if (design := design_of(large, slots)) is None:
            raise UnsupportedModelError("its predictors are not known. Use term_tests.")
        constant = np.ones((len(design), int(large.spec.implicit_intercept)))
        others = design_of(small, kept)
        added = added_directions(design, constant if others is None else np.c_[constant, others])
        hypotheses.append(added @ design @ np.eye(len(outer.parameters))[slots])
        shift = np.zeros(len(design))
        for sign, offset in ((1, inner.offset), (-1, outer.offset)):
            shift += 0 if offset is None or part != Part() else sign * offset
        nulls.append(added @ shift)
    return np.vstack(hypotheses), np.concatenate(nulls)
