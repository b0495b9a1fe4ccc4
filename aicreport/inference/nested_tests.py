"""The likelihood-ratio and F tests."""

from __future__ import annotations

import math

from .. import families
from ..errors import FailedFitError, IncomparableModelsError, UnsupportedModelError
from ..model.labels import LabelsLike
from ..model.notes import NOTABLE_GAIN
from ..selection.candidates import Models
from ..selection.grouped import for_each_group
from .nesting import Nesting, edges, nesting
from .pairs import Pair, read_pair
from .results.nested import NestedTest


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
) -> NestedTest:
    """Test a model against a larger one that contains it, by their likelihood ratio.

    Parameters
    ----------
    *models
        Two fitted results in either order, or one dict of two. Nesting is checked.
    c_hat : float, optional
        Overdispersion of Poisson or binomial models, which the statistic is divided by.
    labels : dict, optional
        As in `aictab`.

    Returns
    -------
    NestedTest

    Examples
    --------
    >>> import aicreport as ar
    >>> test = ar.lrtest(ar.fit_models(["y ~ x1 + x2", "y ~ x1 + x2 + x4"], ar.datasets.cement()))
    >>> round(test.statistic, 2), round(test.pvalue, 3), round(test.delta_aicc, 2)
    (2.45, 0.118, -3.13)
    """
    from scipy.special import chdtrc

    pair, ratio, verdict = _nested(read_pair(models, labels, c_hat))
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
