"""What `fit_models` returns."""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import families
from ..errors import (
    AicReportError,
    UnsupportedModelError,
    choose,
    folded,
    naming,
    proportion,
    whole,
)
from ..families.base import ResponseKind
from ..families.counts import COUNTS
from ..kernels import Array
from ..kernels.categorical import thresholds
from ..kernels.mixed.structure import RandomStructure
from ..kernels.objective import Equation, Outcome
from ..kernels.sums import arguments_of
from ..model.estimates import Estimates
from ..model.fit import Fit, Fitted, require_ranked
from ..model.notes import ModelNote
from ..model.pivots import INTERVALS, DfMethod, Pivot
from ..model.protocols import NewData, Observations, ResidualKind, Shift
from ..model.random import Component, Interval
from ..model.spec import Zeros
from ..model.terms import Role
from ..progress import progress_bar
from ..regression.components import component_intervals, components_of, is_profiled
from ..regression.observations import random_part
from ..regression.regression import Regression
from ..tables import as_pandas
from .groups import GroupEffects
from .summary import Summary

LONG_FIT = (
    50_000  # rows and cross-products; a smaller mixed model is fitted before a bar would show
)
MOST_DRAWS = 10**9  # 8 GB of simulated responses


class FittedModel(Fitted):
    """A model that `fit_models` has fitted, under statsmodels' names.

    Its values are those that aicreport's tables show. Any other attribute is read from
    `to_statsmodels`, where statsmodels has the same model.

    Attributes
    ----------
    params, bse, tvalues, pvalues : Series
        The coefficients, with their standard errors, test statistics and p-values. Those of a zero
        part start with ``inflate_``, and those of the dispersion with ``dispersion_``. One that the
        data do not identify is NaN. Without random effects they are laid out as statsmodels'
        are, with any ``alpha``, ``precision`` or thresholds. A linear mixed model's tests are
        those of its REML fit, as in lmerTest; other mixed models' are between-within t tests.
    llf, aic, bic, nobs, df_modelwc : float
        The last is K.
    fittedvalues, resid : Series
        The mean response given any random effects' modes, and the response less that mean.
    sigma : float
        The residual SD, or the family's dispersion as `summary` reports it; otherwise 1. It is NaN
        where ``dispersion=`` gives each row its own.
    scale : float
        The residual variance or gamma dispersion; otherwise 1.
    thresholds : Series
        Of an ordinal model.
    random_sd, random_corr : dict of str to Series, dict of str to DataFrame
        For each grouping, the SDs of its effects and their correlations.
    cov_re : DataFrame
        The covariance matrix of all the random effects. An intercept has its grouping's name.
    conditional_modes, conditional_sd : dict of str to DataFrame
        For each grouping, groups by effects: the effects, and their SDs given the data.
    random_effects : dict of label to Series
        The modes by group, as in statsmodels. With several groupings, a key is (grouping, label).

    Examples
    --------
    >>> import aicreport as ar
    >>> formula = "calls ~ food * parent + arrival + offset(log(brood)) + (1|nest)"
    >>> fit = ar.fit_models({"m": formula}, ar.datasets.owls(), family="negative_binomial")["m"]
    >>> round(fit.llf, 2), fit.random_sd["nest"].round(2).to_dict()
    (-1731.77, {'Intercept': 0.33})
    """

    def __new__(cls, regression: Regression, start: Array | None = None) -> FittedModel:
        return super().__new__(MixedResults if regression.data.mean.random else cls)

    def __init__(self, regression: Regression, start: Array | None = None) -> None:
        self.regression, self.formula, data = regression, regression.label(), regression.data
        self.reml = data.restricted
        with np.errstate(all="ignore"):
            if data.mean.random and _work(data.structure) > LONG_FIT:
                with (
                    progress_bar(None, "evaluations", True) as bar,
                    data.structure.watched(bar.update),
                ):
                    fit = regression.fit(start, strict=False)
            else:
                fit = regression.fit(start, strict=False)
        fit.notes = tuple(note for note in fit.notes if note.code is not ModelNote.STOPPED_SHORT)
        self._fit = fit
        self._intervals: dict[tuple[float, bool], Sequence[Interval]] = {}

    def require_maximum(self) -> None:
        require_ranked(self.regression.outcome)

    def as_fit(self, *, strict: bool = True) -> Fit:
        if strict:
            self.require_maximum()
        return copy.copy(self._fit)

    @property
    def maximum(self) -> Fit:
        """The record that every verb reads."""
        if not self.converged:
            with naming(self.formula):
                self.require_maximum()
        return self._fit

    @property
    def converged(self) -> bool:
        """False only for a global model that has no maximum, and can only be searched."""
        return self.regression.outcome < Outcome.SEPARATION

    # The likelihood

    @property
    def llf(self) -> float:
        return self.maximum.loglik

    @property
    def nobs(self) -> float:
        return self._fit.nobs

    @property
    def df_modelwc(self) -> float:
        return self.maximum.k

    @property
    def aic(self) -> float:
        return 2 * (self.df_modelwc - self.llf)

    @property
    def bic(self) -> float:
        return math.log(self.nobs) * self.df_modelwc - 2 * self.llf

    @property
    def method(self) -> str:
        return "REML" if self.reml else "ML"

    # Coefficients

    @property
    def _estimates(self) -> Estimates:
        assert self.maximum.estimates
        return self.maximum.estimates

    @cached_property
    def _listed(self) -> tuple[pd.Series, Array]:
        """The parameters that `params` holds, and the root of their covariance."""
        estimates, data = self._estimates, self.regression.data
        names, width = [column.name for column in estimates.columns], len(estimates.columns)
        values, root, order = estimates.parameters.copy(), estimates.root.copy(), list(range(width))
        if not data.mean.random and data.dispersion is None:
            if data.family in (families.NEGATIVE_BINOMIAL, families.NBINOM1):
                names.append("alpha")
                values[width] = math.exp(values[width])
                root[width] *= values[width]
            names += ["precision"] * (data.family is families.BETA) + self._threshold_names
            if data.spec.zeros is Zeros.INFLATED and data.family.support is COUNTS:
                order.sort(key=lambda at: estimates.columns[at].term.equation.role is not Role.ZERO)
        if estimates.unknown is not None:
            values[estimates.unknown] = root[estimates.unknown] = np.nan
        order += range(width, len(names))
        return pd.Series(values[order], [names[at] for at in order]), root[order]

    def _shaped(self, values: pd.Series) -> Any:
        """A multinomial model has a column for each category after the first."""
        data = self.regression.data
        if data.family.support.observed is not ResponseKind.CATEGORY:
            return values.copy()
        table = values.to_numpy().reshape(len(data.submodels), -1).T
        return pd.DataFrame(table, data.mean.design.names)

    @property
    def _se(self) -> pd.Series:
        values, root = self._listed
        return pd.Series(np.linalg.norm(root, axis=1), values.index)

    @property
    def params(self) -> pd.Series:
        return self._shaped(self._listed[0])

    @property
    def bse(self) -> pd.Series:
        return self._shaped(self._se)

    @property
    def tvalues(self) -> pd.Series:
        return self._shaped(pd.Series(self._pivot().statistic, self._se.index))

    @property
    def pvalues(self) -> pd.Series:
        return self._shaped(pd.Series(self._pivot().pvalue, self._se.index))

    def _df_method(self, interval: str) -> DfMethod:
        """Without groups or clusters, a model's own tests are those that R prints."""
        estimates = self._estimates
        corrected = choose("interval", interval, INTERVALS) != "wald" and estimates.small_sample
        if corrected and (self.regression.effects or corrected.method is DfMethod.CLUSTERS):
            return corrected.method
        return estimates.plain_df_method

    def _pivot(self, interval: str = INTERVALS[0]) -> Pivot:
        """Of each of `params`."""
        estimates, values, se = self._estimates, self._listed[0].to_numpy(), self._se.to_numpy()
        if self._df_method(interval) in (DfMethod.RESIDUAL, DfMethod.NORMAL):
            return Pivot(values, se, np.full(len(se), estimates.df))
        assert estimates.small_sample
        gradient = np.eye(len(se), len(estimates.parameters))[None]
        correction = estimates.small_sample.correction(self.maximum.solution(), gradient)
        pivot = correction.pivot(values).take(0)
        # Only a mixed model's errors are corrected, and its parameters are listed as they are.
        return pivot if self.regression.effects else pivot._replace(se=se)

    def conf_int(self, alpha: float = 0.05, *, interval: str = INTERVALS[0]) -> pd.DataFrame:
        """Intervals for `params`: the lower limits in column 0, and the upper in column 1.

        Those of a mixed model allow for its few groups, unless ``interval="wald"``.
        """
        limits = self._pivot(interval).limits(1 - proportion("alpha", alpha))
        return pd.DataFrame(dict(enumerate(limits)), self._se.index)

    def cov_params(self, *arguments: Any, **options: Any) -> pd.DataFrame:
        """The covariance matrix of `params`. Any arguments are statsmodels'."""
        if arguments or options:
            return self.to_statsmodels().cov_params(*arguments, **options)
        values, root = self._listed
        return pd.DataFrame(root @ root.T, values.index, values.index)

    @property
    def _threshold_names(self) -> list[str]:
        data = self.regression.data
        levels = data.response.categories if data.family is families.ORDINAL else ()
        return [f"{below}/{above}" for below, above in zip(levels, levels[1:], strict=False)]

    @property
    def thresholds(self) -> pd.Series:
        names, extra = (
            self._threshold_names,
            self._estimates.parameters[len(self._estimates.columns) :],
        )
        return pd.Series(thresholds(extra[: len(names)]), names, float)

    # Variances

    def intervals(self, level: float = 0.95, *, interval: str = INTERVALS[0]) -> Sequence[Interval]:
        """Every SD, correlation and dispersion, with its interval, as records."""
        key = proportion("level", level), self._is_profiled(interval)
        if key not in self._intervals:
            self._intervals[key] = component_intervals(self.regression, self._estimates, *key)
        return tuple(self._intervals[key])

    def _is_profiled(self, interval: str) -> bool:
        return choose("interval", interval, INTERVALS) != "wald" and is_profiled(self.regression)

    def components(self) -> Sequence[Component]:
        """Every SD, correlation and dispersion, as records."""
        return components_of(self.regression, self._estimates)

    def variance_components(
        self, level: float = 0.95, *, interval: str = INTERVALS[0]
    ) -> pd.DataFrame:
        """Get every SD, correlation and dispersion, with its interval.

        Parameters
        ----------
        level : float, default 0.95
        interval : {"mata", "wald"}
            By default, random effects' intervals are from the profile of the restricted
            likelihood, unless the model is very large. "wald" gives glmmTMB's.

        Returns
        -------
        DataFrame
            ``estimate``, ``lower`` and ``upper``.

        Examples
        --------
        >>> import aicreport as ar
        >>> fit = ar.fit_models({"m": "y ~ x1 + x2"}, ar.datasets.cement())["m"]
        >>> fit.variance_components().round(2)
                     estimate  lower  upper
        Residual SD      2.41   1.68   4.22
        """
        rows = {
            each.component.name: (each.component.value, *each[1:])
            for each in self.intervals(level, interval=interval)
        }
        return pd.DataFrame(list(rows.values()), list(rows), ["estimate", "lower", "upper"], float)

    @property
    def sigma(self) -> float:
        if self.regression.data.dispersion is not None:
            return math.nan
        return next((each.value for each in self.components() if each.block is None), 1.0)

    @property
    def scale(self) -> float:
        data = self.regression.data
        if data.exponential is not None and not data.linear:
            return float(self.to_statsmodels().scale)  # Pearson's, which its errors use
        return self.sigma**2 if data.family in (families.GAUSSIAN, families.GAMMA) else 1.0

    # Rows

    @property
    def _observations(self) -> Observations:
        assert self.maximum.observations
        return self.maximum.observations

    def _by_row(self, values: Array, index: pd.Index | None = None) -> Any:
        response = self.regression.response.observed
        index = response.rows if index is None else index
        if values.ndim > 1:
            return pd.DataFrame(values, index, list(response.categories))
        return pd.Series(values, index)

    @property
    def fittedvalues(self) -> pd.Series:
        return self._by_row(self._observations.means())

    @property
    def resid(self) -> pd.Series:
        return self.residuals()

    def residuals(self, kind: str = "response", *, seed: int = 0) -> pd.Series:
        """Get a residual for each row, given any random effects' modes.

        Parameters
        ----------
        kind : {"response", "pearson", "quantile", "normalised"}
            The response less its mean; that over the model's SD for the row; the normal score of
            its place in the fitted distribution; or Pearson's with any correlation taken out. Of
            a survival model, the first are martingale residuals.
        seed : int, default 0
            Quantile residuals of discrete or censored responses are randomised.

        Returns
        -------
        Series
            Of a categorical response, all but quantile residuals have a column for each category.

        Examples
        --------
        >>> import aicreport as ar
        >>> fit = ar.fit_models({"m": "y ~ x1 + x2"}, ar.datasets.cement())["m"]
        >>> fit.residuals().head(2).round(2).tolist()
        [-1.57, 1.05]
        """
        spelt = "normalised" if folded(kind) == "normalized" else kind
        chosen = ResidualKind(choose("kind", spelt, [each.value for each in ResidualKind]))
        generator = np.random.default_rng(whole("seed", seed, 0))
        with np.errstate(all="ignore"):
            return self._by_row(self._observations.residuals(chosen, generator))

    def simulate(
        self, nsim: int = 1, *, seed: int | None = None, conditional: bool = False
    ) -> pd.DataFrame:
        """Draw new responses for the fitted rows.

        Parameters
        ----------
        nsim : int, default 1
        seed : int, optional
        conditional : bool, default False
            Keep the random effects at their modes, instead of drawing new ones.

        Returns
        -------
        DataFrame
            A column for each simulation. A binomial response is the number of successes, and
            survival times are not censored.

        Examples
        --------
        >>> import aicreport as ar
        >>> fit = ar.fit_models({"m": "calls ~ food"}, ar.datasets.owls(), family="poisson")["m"]
        >>> fit.simulate(3, seed=1).shape
        (599, 3)
        """
        response = self.regression.response.observed
        nsim = whole("nsim", nsim, 1, MOST_DRAWS // len(response.values))
        generator = np.random.default_rng(None if seed is None else whole("seed", seed, 0))
        with np.errstate(all="ignore"):
            drawn = self._observations.simulate(nsim, generator, conditional).T
        if response.categories:
            drawn = np.array(response.categories, object)[drawn.astype(int)]
        return pd.DataFrame(drawn, response.rows, [f"sim_{at + 1}" for at in range(nsim)])

    def predict(
        self,
        exog: Any = None,
        *,
        conditional: bool = False,
        which: str = "mean",
        offset: Shift = None,
        exposure: Shift = None,
        **options: Any,
    ) -> pd.Series:
        """Predict the mean response in a typical group, whose random effects are zero.

        Parameters
        ----------
        exog : data frame or dict of columns, optional
            New rows. By default, the fitted ones.
        conditional : bool, default False
            Add each row's conditional modes. A group that was not in the fitted data has none.
        which : {"mean", "linear"}
            The mean, or the linear predictor, which leaves out any zero part. A Cox model has only
            the second. Any other choice is statsmodels'.
        offset, exposure : str or array, optional
            For new rows, if the model was given one outside its formula.
        **options
            With any, the prediction is statsmodels'.

        Returns
        -------
        Series
            Of a categorical response, a column of probabilities for each category.

        Examples
        --------
        >>> import aicreport as ar
        >>> fit = ar.fit_models({"m": "y ~ x1 + x2"}, ar.datasets.cement())["m"]
        >>> fit.predict({"x1": [7], "x2": [26]}).round(2).tolist()
        [80.07]
        """
        regression, parameters = self.regression, self._estimates.parameters
        objective, mixed = regression.objective, conditional and regression.effects
        if options or (folded(which) not in ("mean", "linear") and not regression.effects):
            given = {
                "offset": offset,
                "exposure": exposure,
                "which": None if which == "mean" else which,
            }
            options |= {name: value for name, value in given.items() if value is not None}
            return self.to_statsmodels().predict(exog, **options)
        if exog is None:
            if offset is not None or exposure is not None:
                raise AicReportError("offset= and exposure= are for new rows. Pass those too.")
            index, equations = None, objective.equations
            added = random_part(objective, parameters) if mixed else 0.0
        else:
            new = NewData(new_rows(exog), offset=offset, exposure=exposure)
            predictor = regression.linear_predictor()
            main, *others = predictor.matrices(new)
            index = new.frame.index
            equations = [Equation(main, predictor.shifts.total(new)), *map(Equation, others)]
            added = self._groups.added_to(new) if mixed else 0.0
        first, *rest = arguments_of(equations, parameters[None])[: len(equations)]
        if choose("which", which, ("mean", "linear")) == "linear" or regression.spec.counts_events:
            linear = (
                np.column_stack([eta[0] for eta in (first, *rest)])
                if rest and regression.spec.categorical
                else (first + added)[0]
            )
            return pd.DataFrame(linear, index) if linear.ndim > 1 else self._by_row(linear, index)
        extra = parameters[None, len(self._estimates.columns) :]
        return self._by_row(objective.mean([first + added, *rest], extra)[0], index)

    @cached_property
    def _groups(self) -> GroupEffects:
        assert self.regression.effects
        return GroupEffects(self.regression.effects, self._estimates.parameters)

    # statsmodels

    def to_statsmodels(self) -> Any:
        """Get the same model as a statsmodels result.

        Returns
        -------
        statsmodels result
            Its own ``aic`` and ``llf`` follow statsmodels' conventions.

        Raises
        ------
        UnsupportedModelError
            If statsmodels has no such model.

        Examples
        --------
        >>> import aicreport as ar
        >>> fit = ar.fit_models({"m": "y ~ x1 + x2"}, ar.datasets.cement())["m"]
        >>> print(round(fit.to_statsmodels().rsquared, 3), round(fit.rsquared, 3))
        0.979 0.979
        """
        return self._counterpart

    @cached_property
    def _counterpart(self) -> Any:
        from ..adapters.statsmodels.counterpart import counterpart

        regression = self.regression
        assert regression.origin
        with naming(self.formula):
            return counterpart(regression.data, regression.origin, regression.options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or hasattr(type(self), name) or "_fit" not in vars(self):
            return object.__getattribute__(self, name)
        try:
            return getattr(self._counterpart, name)
        except UnsupportedModelError as error:
            raise AttributeError(f"{type(self).__name__} has no {name!r}. {error}") from None

    # Display

    def summary(self, alpha: float = 0.05, *, interval: str = INTERVALS[0]) -> Summary:
        """Get the coefficients and the variance components, as a table that has every format.

        ``interval="wald"`` gives a mixed model the normal tests and intervals of lme4 and glmmTMB.
        """
        pivot = self._pivot(interval)
        lower, upper = pivot.limits(1 - proportion("alpha", alpha))
        rows = pd.DataFrame({"estimate": self._listed[0], "se": self._se}).assign(
            df=pivot.df, z=pivot.statistic, p=pivot.pvalue, lower=lower, upper=upper
        )[~self._se.index.duplicated()]
        cuts = self.thresholds.add_prefix("Threshold ").to_frame("estimate")
        fit = copy.copy(self.maximum)
        fit.result = self
        return Summary(
            fit,
            self.regression.data,
            rows.loc[[column.name for column in self._estimates.columns]],
            [cuts, self.variance_components(1 - alpha, interval=interval)],
            self.components(),
            alpha,
            self._df_method(interval),
            self._is_profiled(interval),
            self.to_statsmodels,
        )

    def __repr__(self) -> str:
        if not self.converged:
            return f"{self.formula}: a global model with no maximum, which dredge can search"
        return repr(self.summary())

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        if not self.converged:
            return {}
        summary = self.summary()
        forms = {
            "html": summary._repr_html_(),
            "latex": summary._repr_latex_(),
            "markdown": summary._repr_markdown_(),
        }
        return {f"text/{name}": text for name, text in forms.items() if text}


class MixedResults(FittedModel):
    """A `FittedModel` that has random effects."""

    fe_params, bse_fe = FittedModel.params, FittedModel.bse

    @property
    def random_sd(self) -> dict[str, pd.Series]:
        return {name: _sds(matrix) for name, matrix in self._groups.covariances().items()}

    @property
    def random_corr(self) -> dict[str, pd.DataFrame]:
        matrices = self._groups.covariances()
        return {name: m.div(_sds(m), axis=0).div(_sds(m), axis=1) for name, m in matrices.items()}

    @property
    def cov_re(self) -> pd.DataFrame:
        return self._groups.joint_covariance()

    @property
    def conditional_modes(self) -> dict[str, pd.DataFrame]:
        return self._groups.modes()

    @cached_property
    def random_effects(self) -> dict[Hashable, pd.Series]:
        return self._groups.modes_by_group()

    @property
    def conditional_sd(self) -> dict[str, pd.DataFrame]:
        return self._groups.conditional_sds()


def _work(structure: RandomStructure) -> int:
    return structure.n_rows + structure.n_products * structure.size


def new_rows(exog: Any) -> pd.DataFrame:
    """As in statsmodels, one row may be a Series or a dict of single values."""
    single = isinstance(exog, pd.Series | dict) and all(np.ndim(v) == 0 for _, v in exog.items())
    return pd.DataFrame([dict(exog)]) if single else as_pandas(exog, "exog")


def _sds(covariance: pd.DataFrame) -> pd.Series:
    return pd.Series(np.sqrt(np.diag(covariance)), covariance.index)
