"""`check`: which model is checked, and which tests apply to it."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .. import families
from ..adapters.distributions import DistributionFit
from ..adapters.innovations import innovations_of
from ..errors import AicReportError, naming, whole
from ..families.base import Measure
from ..inference.pairs import table_of_one
from ..kernels import Array
from ..model.diagnostics import Diagnostic
from ..model.fit import Fit
from ..model.labels import Labels, LabelsLike
from ..model.notes import ModelNote
from ..model.spec import Zeros
from ..regression.observations import HazardObservations
from ..selection.candidates import Models, gather
from ..selection.grouped import for_each_group
from ..selection.table import SelectionTable
from . import dependence, patterns, screens
from .distribution import MomentTests, simulations_for, uniformity
from .hazards import proportional_hazards
from .positions import Columns, coordinates_of, groups_of, times_of, usual_groups
from .remedies import Remedies
from .residuals import ResidualModel, Variance, residual_model
from .result import LEVEL, Checks, Plotted

FEWEST_DF = 3


@for_each_group
def check(
    models: Models,
    *,
    time: Columns | None = None,
    group: Columns | None = None,
    coords: Columns | None = None,
    nsim: int | None = None,
    seed: int = 0,
    labels: LabelsLike | None = None,
) -> Checks:
    """Test a model's assumptions, and say what to try where one fails.

    A regression is tested for the ``uniformity`` of its quantile residuals, its ``dispersion``,
    its ``zeros``, and any ``pattern`` against the fitted values and each predictor. A Cox model
    is tested for ``proportional_hazards``, and a time series for ``autocorrelation``. A true model
    fails with a chance of about 5% at most, however many tests there are.

    Parameters
    ----------
    models : fitted result, SelectionTable, or whatever `aictab` takes
        Of a search, its global model is checked; of any other set, the one with most parameters.
    time : str or array, optional
        A column of the data, or its values. Adds the test of ``autocorrelation``.
    group : str, list of str or array, optional
        Tells apart the separate series. By default, a mixed model's finest grouping that has
        several times in a group. Without ``time``, the rows are taken to be in order.
    coords : list of str or array, optional
        Coordinates in equal units. Adds the ``spatial`` test, by Moran's I.
    nsim : int, optional
        Simulated data sets. By default enough for 20,000 responses, and never more than two
        million responses: they give only the moments of a statistic.
    seed : int, default 0
        Of the simulations, the randomised residuals and the draw of any random effects.
    labels : dict, optional
        As in `aictab`.

    Returns
    -------
    Checks

    References
    ----------
    Dunn and Smyth (1996), doi:10.1080/10618600.1996.10474708.

    Examples
    --------
    >>> import aicreport as ar
    >>> owls = ar.datasets.owls()
    >>> fit = ar.fit_models(["calls ~ food + (1|nest)"], owls, family="poisson")
    >>> ar.check(fit).to_frame().loc["dispersion", "remedy"]
    'Try family="negative_binomial", or c_hat= in the ranking.'
    """
    seed, nsim = whole("seed", seed, 0), None if nsim is None else whole("nsim", nsim)
    name, fit, chosen_as = _chosen(models)
    known = models.labels if isinstance(models, SelectionTable) else Labels()
    checks = Checks(table_of_one(name, fit, known | labels), [], seed, chosen_as=chosen_as)
    generator = _generator(fit, seed)
    with naming(name), np.errstate(all="ignore"):
        if fit.diagnostics is not None:
            _refuse_positions("its checks are its own", time=time, group=group, coords=coords)
            return replace(checks, tests=list(fit.diagnostics.run(nsim, generator)))
        if fit.spec.serial:
            _refuse_positions("it is one series, in order", group=group, coords=coords)
            test, correlogram = dependence.ljung_box(innovations_of(fit), Remedies(fit))
            return replace(
                checks, tests=[test], plotted=Plotted(correlogram=correlogram), random=False
            )
        model = residual_model(fit, generator)
        if model.df < FEWEST_DF:
            raise AicReportError(
                f"it leaves {max(model.df, 0)} residual degrees of freedom, and the checks need "
                f"{FEWEST_DF}. Check a model with fewer terms."
            )
        if isinstance(fit, DistributionFit) and fit.likelihood.censored:
            reason = "CensoredData does not keep the order of its rows"
            _refuse_positions(reason, time=time, group=group, coords=coords)
        if not model.tied_to_rows:
            _refuse_positions("its residuals mix species", time=time, group=group, coords=coords)
        checks = _with_residual_tests(checks, model, nsim, generator)
        if time is not None or group is not None:
            checks = _with_autocorrelation(checks, model, time, group)
        if coords is not None:
            checks = _with_spatial(checks, model, coords)
        if not checks.tests:
            raise AicReportError("it has no terms, so there is nothing to check.")
        continuous = fit.spec.measure is Measure.DENSITY and not _has_set_scale(fit)
        return replace(
            checks, collinearity=screens.collinearity(fit), degenerate=screens.degenerate(fit),
            random=not (continuous or fit.spec.counts_events) or model.draw is not None,
            influence=screens.influence(fit, model),
        )  # fmt: skip


def _generator(fit: Fit, seed: int) -> np.random.Generator:
    """Seeded by the response too. One unlucky seed would otherwise fail every sparse data set of
    its size, and a user's own draws with that seed may have made the data."""
    values = np.zeros(1) if fit.response is None else fit.response.values
    return np.random.default_rng([seed, zlib.crc32(np.asarray(values, "<f4").tobytes())])


def _chosen(models: Models) -> tuple[str, Fit, str]:
    if not isinstance(models, SelectionTable):
        names, fits = gather(models)
        largest = max(range(len(fits)), key=lambda index: (fits[index].k, fits[index].loglik))
        return names[largest], fits[largest], "largest" if fits[1:] else ""
    candidates = models.ranking.models
    if candidates.searched:
        (whole_model,) = candidates.examples()
        if whole_model.refitter is None or whole_model.refitter.fit().ranked[0]:
            return whole_model.label or "global", whole_model, "global"
    sizes = models.score("K") if "K" in models.ranking.scores else np.zeros(1)
    position = int(models.positions[sizes.argmax()])
    return candidates.name(position), candidates.fit(position), "largest" * (len(models) > 1)


def _refuse_positions(reason: str, **options: Columns | None) -> None:
    for option, value in options.items():
        if value is not None:
            raise AicReportError(f"{reason}, so {option}= does not apply. Leave it out.")


def _with_residual_tests(
    checks: Checks, model: ResidualModel, nsim: int | None, generator: np.random.Generator
) -> Checks:
    fit, remedies = checks.fit, Remedies(checks.fit)
    fitted, predictors = patterns.fitted_covariate(model), patterns.predictors_of(fit, model.rows)
    plotted, tests, in_spread = Plotted(model.quantile), [], []
    if not isinstance(fit.observations, HazardObservations):
        tests.append(uniformity(model, remedies, fit.spec.family is families.GAUSSIAN))
    elif fitted:
        test, effect = proportional_hazards(fit.observations, remedies)
        plotted, tests = plotted._replace(effect=effect), [test]
    if model.variance is Variance.AT_LEAST_ONE or (model.distributions and _has_set_scale(fit)):
        boundary = any(note.code is ModelNote.BOUNDARY for note in fit.notes)
        moments = MomentTests(model, simulations_for(len(model), nsim), boundary, generator)
        tests += _moment_tests(fit, moments, remedies)
        in_spread = fitted + predictors
        if fit.spec.measure is Measure.MASS:
            plotted = plotted._replace(frequencies=moments.frequencies())
    elif model.variance is Variance.ESTIMATED and model.tied_to_rows and not fit.spec.categorical:
        spreads, in_spread = patterns.patterns_of(model, [], fitted), predictors
        tests += [patterns.constant_spread(spread, remedies) for spread in spreads]
    if candidates := patterns.patterns_of(model, fitted + predictors, in_spread):
        tests.append(patterns.strongest(candidates, remedies, LEVEL))
    if model.tied_to_rows:
        least = {p.covariate.name: p.pvalue for p in sorted(candidates, key=lambda p: -p.pvalue)}
        suspects = sorted(predictors, key=lambda covariate: least.get(covariate.name, 1.0))
        unrounded = [covariate._replace(values=model.fitted) for covariate in fitted]
        plotted = plotted._replace(covariates=unrounded + suspects)
    return replace(checks, tests=tests, plotted=plotted)


def _has_set_scale(fit: Fit) -> bool:
    return fit.spec.fixed_dispersion is not None


def _moment_tests(fit: Fit, moments: MomentTests, remedies: Remedies) -> Iterator[Diagnostic]:
    spec = fit.spec
    yield moments.dispersion(remedies, spec.measure is Measure.MASS)
    has_zeros = spec.measure is Measure.MASS or spec.family is families.TWEEDIE
    if has_zeros and spec.zeros in (Zeros.ORDINARY, Zeros.INFLATED):
        yield moments.zeros(remedies)


def _unplaced(checks: Checks, *positions: Array) -> int:
    return max(checks.unplaced, int((~np.isfinite(np.column_stack(positions))).any(1).sum()))


def _with_autocorrelation(
    checks: Checks, model: ResidualModel, time: Columns | None, group: Columns | None
) -> Checks:
    fit = checks.fit
    assert fit.response
    times = times_of(time, fit.response)
    groups = usual_groups(fit, times.values) if group is None else groups_of(group, fit.response)
    remedy = Remedies(fit).autocorrelation("".join(times.names), ":".join(groups.names))
    test, correlogram = dependence.autocorrelation(
        model, times.values[model.rows], groups.values[model.rows], remedy
    )
    return replace(
        checks, tests=[*checks.tests, test], series_groups=groups.names,
        plotted=checks.plotted._replace(correlogram=correlogram),
        unplaced=_unplaced(checks, times.values, groups.values),
    )  # fmt: skip


def _with_spatial(checks: Checks, model: ResidualModel, coords: Columns) -> Checks:
    assert checks.fit.response
    names, places = coordinates_of("coords", coords, checks.fit.response)
    test = dependence.spatial(model, places[model.rows], Remedies(checks.fit).spatial(names))
    plotted = checks.plotted._replace(coordinates=places[model.rows], coordinate_names=names)
    unplaced = _unplaced(checks, places)
    return replace(checks, tests=[*checks.tests, test], plotted=plotted, unplaced=unplaced)
